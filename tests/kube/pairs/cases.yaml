# A pair for each constraint. `given` is merged into the kind's plain object. It and `fragment` are a `spec`,
# in which `metadata` stands for the object's, and `web` for its container. With `each`, the fragment is an item's.
# `ensure` lists what that verb adjusts, with null for what it removes; or it says why the policy fails.
# A `gated` pair needs a feature that the API server has off by default.
Pod:
  - given: {volumes: [{name: a, emptyDir: {}}], web: {volumeMounts: [{name: a, mountPath: /a}]}}
    each: "containers[*].volumeMounts"
    fragment: {mountPath: /a}
    ensure: spec.containers[0].volumeMounts[1] cannot stand together with spec.containers[0].volumeMounts[0]
  - given:
      volumes: [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, persistentVolumeClaim: {claimName: b}}]
      web: {volumeDevices: [{name: a, devicePath: /a}, {name: b, devicePath: /b}]}
    each: "containers[*].volumeDevices"
    fragment: {devicePath: /a}
    ensure: spec.containers[0].volumeDevices[1] cannot stand together with spec.containers[0].volumeDevices[0]
  - given: {schedulingGates: [{name: a}, {name: b}]}
    each: object.spec.schedulingGates
    fragment: {name: a}
    ensure: spec.schedulingGates[1] cannot stand together with spec.schedulingGates[0]
  - given: {web: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]}}
    fragment: {web: {env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}}
    ensure: {'containers[0].env[0].valueFrom.resourceFieldRef.divisor': null}
  - given: {web: {env: [{name: A, value: a}, {name: B, valueFrom: {secretKeyRef: {name: a, key: a}}}]}}
    each: "containers[*].env"
    fragment: {valueFrom: {secretKeyRef: {$delete: true}}}
    ensure: {'containers[0].env[1]': null}
  - given: {web: {envFrom: [{secretRef: {name: a}}]}}
    each: "containers[*].envFrom"
    fragment: {secretRef: {$delete: true}}
    ensure: {'containers[0].envFrom': null}
  - given: {resourceClaims: [{name: a, resourceClaimName: a}], web: {resources: {claims: [{name: a}]}}}
    each: object.spec.resourceClaims
    fragment: {resourceClaimName: {$delete: true}}
    ensure: {resourceClaims: null, 'containers[0].resources.claims': null}
  - given: {securityContext: {seccompProfile: {type: Unconfined}}}
    fragment: {securityContext: {seccompProfile: {type: {$delete: true}}}}
    ensure: {securityContext.seccompProfile: null}
  - given: {volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}]}
    each: "object.spec.volumes[*].downwardAPI.items"
    fragment: {fieldRef: {$delete: true}}
    ensure: {'volumes[0].downwardAPI.items': null}
  - given: {web: {livenessProbe: {tcpSocket: {port: 80}}}}
    fragment: {web: {livenessProbe: {tcpSocket: {port: {$delete: true}}}}}
    ensure: {'containers[0].livenessProbe': null}
  - given: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/init: unconfined, a: a}}, initContainers: [{name: init, image: a}]}
    fragment: {initContainers: {$delete: true}}
    ensure: {'metadata.annotations[''container.apparmor.security.beta.kubernetes.io/init'']': null}
  - given: {resources: {limits: {memory: 1Gi, hugepages-2Mi: 2Mi}}}
    fragment: {resources: {limits: {memory: {$delete: true}}, requests: {memory: {$delete: true}}}}
    ensure: spec.resources.limits.hugepages-2Mi needs spec.resources.requests.cpu
  - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: x-b}}], automountServiceAccountToken: false}
    fragment: {volumes: [{name: b, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]}
    ensure: spec.volumes[0] cannot stand together with spec.volumes[1]
  - given: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}}]}}}
    each: "object.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].preference.matchExpressions"
    fragment: {values: ["2"]}
    ensure: {'affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchExpressions[0].values[0]': null}
  - given: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchFields: [{key: metadata.name, operator: In, values: [a]}]}}]}}}
    each: "object.spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].preference.matchFields"
    fragment: {values: [b]}
    ensure: {'affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].preference.matchFields[0].values[0]': null}
  - given: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}}
    fragment: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: {$delete: true}}}}}
    ensure: {affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution: null}
  - gated: true
    given: {hostNetwork: true}
    fragment: {hostnameOverride: a}
    ensure: {hostNetwork: null}
  - gated: true
    given: {volumes: [{name: a, projected: {sources: [{clusterTrustBundle: {name: a, path: a}}]}}], automountServiceAccountToken: false}
    each: "object.spec.volumes[*].projected.sources"
    fragment: {clusterTrustBundle: {signerName: example.com/a}}
    ensure: {'volumes[0].projected.sources[0].clusterTrustBundle.name': null}
  - gated: true
    given: {web: {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}}
    fragment: {web: {restartPolicy: {$delete: true}}}
    ensure: {'containers[0].restartPolicyRules': null}
  - gated: true
    given: {initContainers: [{name: a, image: a, restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}]}
    fragment: {initContainers: [{name: a, restartPolicy: Always}]}
    ensure: {'initContainers[0].restartPolicyRules': null}
  - gated: true
    given: {os: {name: linux}, web: {lifecycle: {stopSignal: SIGUSR1}}}
    fragment: {os: {$delete: true}}
    ensure: {'containers[0].lifecycle.stopSignal': null}
  - gated: true
    given: {os: {name: linux}, web: {lifecycle: {stopSignal: SIGUSR1}}}
    fragment: {os: {name: windows}}
    ensure: {'containers[0].lifecycle.stopSignal': null}
  - gated: true
    given: {volumes: [{name: a, emptyDir: {}}], web: {env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a}}}]}}
    fragment: {volumes: [{name: a, secret: {secretName: a}}]}
    ensure: {'volumes[0].emptyDir': null, 'containers[0].env': null}
  - given: {web: {env: [{name: A, value: a}]}}
    fragment: {web: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}}
    ensure: {'containers[0].env[0].value': null}
  - given: {web: {env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}]}}
    fragment: {web: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}}
    ensure: {'containers[0].env[0].valueFrom.secretKeyRef': null}
  - given: {web: {envFrom: [{secretRef: {name: a}}]}}
    each: "containers[*].envFrom"
    fragment: {configMapRef: {name: a}}
    ensure: {'containers[0].envFrom[0].secretRef': null}
  - given: {volumes: [{name: a, emptyDir: {}}]}
    fragment: {volumes: [{name: a, hostPath: {path: /a}}]}
    ensure: {'volumes[0].emptyDir': null}
  - given: {volumes: [{name: a, projected: {sources: [{secret: {name: a}}]}}], automountServiceAccountToken: false}
    each: "object.spec.volumes[*].projected.sources"
    fragment: {configMap: {name: a}}
    ensure: {'volumes[0].projected.sources[0].secret': null}
  - given: {volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}]}
    each: "object.spec.volumes[*].downwardAPI.items"
    fragment: {resourceFieldRef: {containerName: web, resource: limits.cpu}}
    ensure: {'volumes[0].downwardAPI.items[0].fieldRef': null}
  - given: {web: {livenessProbe: {exec: {command: [a]}}}}
    fragment: {web: {livenessProbe: {tcpSocket: {port: 80}}}}
    ensure: {'containers[0].livenessProbe.exec': null}
  - given: {web: {lifecycle: {preStop: {exec: {command: [a]}}}}}
    fragment: {web: {lifecycle: {preStop: {sleep: {seconds: 5}}}}}
    ensure: {'containers[0].lifecycle.preStop.exec': null}
  - given: {resourceClaims: [{name: a, resourceClaimName: a}]}
    fragment: {resourceClaims: [{name: a, resourceClaimTemplateName: a}]}
    ensure: {'resourceClaims[0].resourceClaimName': null}
  - given: {volumes: [{name: a, emptyDir: {}}], web: {volumeMounts: [{name: a, mountPath: /a, subPath: a}]}}
    fragment: {web: {volumeMounts: [{name: a, mountPath: /a, subPathExpr: b}]}}
    ensure: {'containers[0].volumeMounts[0].subPath': null}
  - given: {volumes: [{name: a, emptyDir: {}}], web: {securityContext: {privileged: true}, volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]}}
    each: containers
    fragment: {securityContext: {allowPrivilegeEscalation: false}}
    ensure: {'containers[0].volumeMounts[0].mountPropagation': null, 'containers[0].securityContext.privileged': null}
  - given: {web: {securityContext: {capabilities: {add: [CAP_SYS_ADMIN, NET_ADMIN]}}}}
    fragment: {web: {securityContext: {allowPrivilegeEscalation: false}}}
    ensure: {'containers[0].securityContext.capabilities.add[0]': null}
  - given: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}}}
    fragment: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    ensure: {securityContext.seccompProfile.localhostProfile: null}
  - given: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    fragment: {securityContext: {seccompProfile: {type: Localhost}}}
    ensure: spec.securityContext.seccompProfile.type needs spec.securityContext.seccompProfile.localhostProfile
  - given: {hostPID: true}
    fragment: {shareProcessNamespace: true}
    ensure: {hostPID: null}
  - given: {hostNetwork: true, hostIPC: true}
    fragment: {hostUsers: false}
    ensure: {hostNetwork: null, hostIPC: null}
  - given: {tolerations: [{key: a, value: a}]}
    each: object.spec.tolerations
    fragment: {operator: Exists}
    ensure: {'tolerations[0].value': null}
  - given: {automountServiceAccountToken: false, initContainers: [{name: side, image: a, restartPolicy: Always, workingDir: /a}]}
    fragment: {containers: [{name: side, image: b}]}
    ensure: {'containers[1].workingDir': /a, 'containers[1].resources': {}, 'containers[1].terminationMessagePath': /dev/termination-log, 'containers[1].terminationMessagePolicy': File, 'containers[1].imagePullPolicy': Always, initContainers: null}
  - given: {automountServiceAccountToken: false, containers: [{name: side, image: a, workingDir: /a}]}
    fragment: {initContainers: [{name: side, image: b, restartPolicy: Always}]}
    ensure: {'containers[0]': null, 'initContainers[0].workingDir': /a, 'initContainers[0].resources': {}, 'initContainers[0].terminationMessagePath': /dev/termination-log, 'initContainers[0].terminationMessagePolicy': File, 'initContainers[0].imagePullPolicy': Always}
  - given: {}
    fragment: {initContainers: [{name: web, image: b}]}
    ensure: spec.initContainers[0] cannot stand together with spec.containers[0]
  - given: {web: {ports: [{containerPort: 80, hostPort: 8080}]}}
    fragment: {hostNetwork: true}
    ensure: {'containers[0].ports[0].hostPort': 80}
  - given: {web: {ports: [{containerPort: 80}]}, containers: [{name: side, image: a, ports: [{containerPort: 80}]}]}
    fragment: {hostNetwork: true}
    ensure: {'containers[1].ports': null}
  - given: {web: {ports: [{containerPort: 80, hostPort: 80}]}}
    fragment: {containers: [{name: side, image: a, ports: [{containerPort: 81, hostPort: 80}]}]}
    ensure: {'containers[0].ports[0].hostPort': null}
  - given: {}
    each: containers
    fragment: {livenessProbe: {timeoutSeconds: 5}}
    ensure: spec.containers[0].livenessProbe needs spec.containers[0].livenessProbe.exec
  - given: {}
    each: containers
    fragment: {livenessProbe: {httpGet: {scheme: HTTPS}}}
    ensure: spec.containers[0].livenessProbe.httpGet needs spec.containers[0].livenessProbe.httpGet.port
  - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}], web: {volumeDevices: [{name: a, devicePath: /a}]}}
    fragment: {web: {volumeMounts: [{name: a, mountPath: /b}]}}
    ensure: {'containers[0].volumeDevices': null}
  - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}], web: {volumeDevices: [{name: a, devicePath: /a}]}}
    fragment: {web: {volumeDevices: [{name: a, devicePath: /b}]}}
    ensure: {'containers[0].volumeDevices[0]': null}
  - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}], web: {volumeDevices: [{name: a, devicePath: /a}]}}
    fragment: {volumes: [{name: a, emptyDir: {}}]}
    ensure: {'volumes[0].persistentVolumeClaim': null, 'containers[0].volumeDevices': null}
  - given: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}], web: {volumeDevices: [{name: a, devicePath: /a}]}}
    fragment: {hostUsers: false}
    ensure: {'containers[0].volumeDevices': null}
  - given: {volumes: [{name: a, emptyDir: {}}], automountServiceAccountToken: false, web: {volumeMounts: [{name: a, mountPath: /a}]}}
    fragment: {volumes: {$delete: true}}
    ensure: {'containers[0].volumeMounts': null}
  - given: {resourceClaims: [{name: a, resourceClaimName: a}], web: {resources: {claims: [{name: a}]}}}
    fragment: {resourceClaims: {$delete: true}}
    ensure: {'containers[0].resources.claims': null}
  - given: {web: {ports: [{containerPort: 80, name: a}]}}
    fragment: {web: {ports: [{containerPort: 81, name: a}]}}
    ensure: {'containers[0].ports[0].name': null}
  - given: {web: {resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}}
    fragment: {web: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}}
    ensure: {'containers[0].resizePolicy[0]': null}
  - given: {web: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}}
    fragment: {restartPolicy: Never}
    ensure: {'containers[0].resizePolicy[0].restartPolicy': NotRequired}
  - given: {initContainers: [{name: init, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]}]}
    each: containers
    fragment: {readinessProbe: {tcpSocket: {port: 80}}}
    ensure: {'initContainers[0].readinessProbe': null}
  - given: {volumes: [{name: a, emptyDir: {}}], web: {volumeMounts: [{name: a, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}}
    fragment: {web: {volumeMounts: [{name: a, mountPath: /a, readOnly: false}]}}
    ensure: {'containers[0].volumeMounts[0].recursiveReadOnly': null}
  - given: {volumes: [{name: a, emptyDir: {}}], web: {volumeMounts: [{name: a, mountPath: /a, mountPropagation: HostToContainer}]}}
    fragment: {web: {volumeMounts: [{name: a, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}}
    ensure: {'containers[0].volumeMounts[0].mountPropagation': null}
  - given: {terminationGracePeriodSeconds: 5}
    fragment: {web: {lifecycle: {preStop: {sleep: {seconds: 20}}}}}
    ensure: {terminationGracePeriodSeconds: 20}
  - given: {terminationGracePeriodSeconds: 60, web: {lifecycle: {preStop: {sleep: {seconds: 45}}}}}
    fragment: {terminationGracePeriodSeconds: {$delete: true}}
    ensure: {'containers[0].lifecycle.preStop.sleep.seconds': 30}
  - given: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
    fragment: {hostNetwork: true}
    ensure: {securityContext.sysctls: null}
  - given: {hostIPC: true}
    fragment: {securityContext: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}}
    ensure: {hostIPC: null}
  - given: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}
    fragment: {hostNetwork: false}
    ensure: {securityContext.windowsOptions.hostProcess: null}
  - given: {hostNetwork: true, web: {securityContext: {windowsOptions: {hostProcess: true}}}}
    fragment: {containers: [{name: side, image: a}]}
    ensure: spec.containers[1] cannot stand together with spec.containers[0].securityContext.windowsOptions.hostProcess
  - given: {metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/web: unconfined}}}
    fragment: {web: {securityContext: {seccompProfile: {type: RuntimeDefault}}}}
    ensure: {'metadata.annotations[''container.seccomp.security.alpha.kubernetes.io/web'']': null}
  - given: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web: unconfined}}}
    fragment: {web: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}
    ensure: {'metadata.annotations[''container.apparmor.security.beta.kubernetes.io/web'']': null}
  - given: {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}
    fragment: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    ensure: {'metadata.annotations[''seccomp.security.alpha.kubernetes.io/pod'']': null}
  - given: {}
    fragment: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/side: unconfined}}}
    ensure: metadata.annotations['container.apparmor.security.beta.kubernetes.io/side'] needs an item of spec.containers
  - given: {os: {name: windows}}
    fragment: {securityContext: {runAsUser: 1000, runAsNonRoot: true}}
    ensure: spec.os.name cannot stand together with spec.securityContext.runAsUser
  - given: {hostPID: true, resources: {limits: {cpu: "1"}}, securityContext: {supplementalGroups: [1]}, web: {securityContext: {privileged: false}}}
    fragment: {os: {name: windows}}
    ensure: {'containers[0].securityContext.privileged': null, securityContext.supplementalGroups: null, hostPID: null, resources: null}
  - given: {securityContext: {windowsOptions: {runAsUserName: a}}, web: {securityContext: {windowsOptions: {runAsUserName: a}}}}
    fragment: {os: {name: linux}}
    ensure: {'containers[0].securityContext.windowsOptions': null, securityContext.windowsOptions: null}
  - given: {hostUsers: false, web: {securityContext: {procMount: Unmasked}}}
    fragment: {hostNetwork: true}
    ensure: {'containers[0].securityContext.procMount': null, hostUsers: null}
  - given: {web: {resources: {requests: {memory: 1Gi}}}}
    fragment: {web: {resources: {limits: {memory: 256Mi}}}}
    ensure: {'containers[0].resources.requests.memory': 256Mi}
  - given: {web: {resources: {limits: {example.com/gpu: "1"}}}}
    fragment: {web: {resources: {limits: {example.com/gpu: "2"}}}}
    ensure: {'containers[0].resources.requests[''example.com/gpu'']': '2'}
  - given: {web: {resources: {limits: {hugepages-2Mi: 2Mi}, requests: {cpu: "1"}}}}
    fragment: {web: {resources: {requests: {cpu: {$delete: true}}}}}
    ensure: spec.containers[0].resources.limits.hugepages-2Mi needs spec.containers[0].resources.requests.cpu
  - given: {resources: {limits: {memory: 256Mi}}}
    each: containers
    fragment: {resources: {requests: {memory: 64Mi}, limits: {memory: 512Mi}}}
    ensure: {resources.limits.memory: 512Mi}
  - given: {resources: {limits: {memory: 256Mi}}, web: {resources: {requests: {memory: 200Mi}}}}
    fragment: {initContainers: [{name: side, image: a, restartPolicy: Always, resources: {limits: {memory: 100Mi}}}]}
    ensure: {resources.limits.memory: 300Mi, resources.requests.memory: 300Mi}
  - given: {web: {resources: {limits: {memory: 200Mi}}}, containers: [{name: side, image: a, resources: {limits: {memory: 1Gi}}}]}
    fragment: {resources: {limits: {memory: 512Mi}}}
    ensure: {'containers[0].resources.requests.memory': 85667Ki, 'containers[1].resources.limits.memory': 512Mi, 'containers[1].resources.requests.memory': 438620Ki}
  - given: {web: {resources: {requests: {cpu: 400m}}}, containers: [{name: side, image: a, resources: {requests: {cpu: 400m}}}]}
    fragment: {resources: {limits: {cpu: 500m}}, web: {resources: {requests: {cpu: 400m}}}}
    ensure: {'containers[1].resources.requests.cpu': 100m}
  - given: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}, {maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}]}
    each: object.spec.topologySpreadConstraints
    fragment: {whenUnsatisfiable: ScheduleAnyway}
    ensure: spec.topologySpreadConstraints[1] cannot stand together with spec.topologySpreadConstraints[0]
  - given: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, minDomains: 2}]}
    each: object.spec.topologySpreadConstraints
    fragment: {whenUnsatisfiable: ScheduleAnyway}
    ensure: {'topologySpreadConstraints[0].minDomains': null}
  - given: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}
    each: object.spec.topologySpreadConstraints
    fragment: {matchLabelKeys: [app]}
    ensure: spec.topologySpreadConstraints[0].matchLabelKeys needs spec.topologySpreadConstraints[0].labelSelector
  - given: {metadata: {labels: {app: a}}, topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]}
    each: object.spec.topologySpreadConstraints
    fragment: {matchLabelKeys: [app]}
    ensure: {'topologySpreadConstraints[0].labelSelector.matchLabels.app': null}
  - given: {metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a, uid: a, controller: true}]}}
    fragment: {metadata: {ownerReferences: [{apiVersion: v1, kind: B, name: b, uid: b, controller: true}]}}
    ensure: {'metadata.ownerReferences[0].controller': null}
  - given: {metadata: {finalizers: [orphan]}}
    fragment: {metadata: {finalizers: [foregroundDeletion]}}
    ensure: {'metadata.finalizers[0]': null}
  - given: {nodeName: a}
    fragment: {schedulingGates: [{name: a}]}
    ensure: spec.nodeName cannot stand together with spec.schedulingGates
  - given: {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}
    fragment: {dnsConfig: {$delete: true}}
    ensure: {dnsPolicy: ClusterFirst}
  - given: {dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3]}}
    fragment: {dnsConfig: {nameservers: [192.0.2.4]}}
    ensure: {'dnsConfig.nameservers[2]': null}
  - given: {dnsConfig: {searches: [a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q, r, s, t, u, v, w, x, z, a1, a2, a3, a4, a5, a6, a7, a8]}}
    fragment: {dnsConfig: {searches: [a9]}}
    ensure: {'dnsConfig.searches[31]': null}
  - given: {}
    each: object.spec.tolerations
    fragment: {effect: NoSchedule}
    ensure: {'tolerations[0].tolerationSeconds': null, 'tolerations[1].tolerationSeconds': null}
  - given: {tolerations: [{key: a, operator: Equal}]}
    each: object.spec.tolerations
    fragment: {key: {$delete: true}}
    ensure: {'tolerations[0].operator': Exists}
  - given: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]}}}}
    each: "object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[*].matchExpressions"
    fragment: {operator: Exists}
    ensure: {'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values': null}
  - given: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}
    each: "object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[*].matchExpressions"
    fragment: {operator: In}
    ensure: spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].operator needs spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values
  - given: {volumes: [{name: a, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}}]}}]}
    fragment: {volumes: [{name: a, projected: {sources: [{configMap: {name: a, items: [{key: a, path: a}]}}]}}]}
    ensure: {'volumes[0].projected.sources[0]': null}
  - given: {volumes: [{name: a, fc: {targetWWNs: [a], lun: 1}}]}
    fragment: {volumes: [{name: a, fc: {wwids: [a]}}]}
    ensure: {'volumes[0].fc.targetWWNs': null}
  - given: {volumes: [{name: a, fc: {targetWWNs: [a], lun: 1}}]}
    fragment: {volumes: [{name: a, fc: {lun: {$delete: true}}}]}
    ensure: spec.volumes[0].fc.targetWWNs needs spec.volumes[0].fc.lun
  - given: {volumes: [{name: a, flocker: {datasetName: a}}]}
    fragment: {volumes: [{name: a, flocker: {datasetUUID: a}}]}
    ensure: {'volumes[0].flocker.datasetName': null}
  - given: {volumes: [{name: a, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1}}]}
    fragment: {volumes: [{name: a, iscsi: {chapAuthSession: true}}]}
    ensure: spec.volumes[0].iscsi.chapAuthSession needs spec.volumes[0].iscsi.secretRef
  - given: {volumes: [{name: a, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed}}]}
    fragment: {volumes: [{name: a, azureDisk: {diskURI: "https://a"}}]}
    ensure: {'volumes[0].azureDisk.kind': Shared}
  - given: {volumes: [{name: a, azureDisk: {diskName: a, diskURI: "https://a"}}]}
    fragment: {volumes: [{name: a, azureDisk: {diskURI: /subscriptions/a}}]}
    ensure: {'volumes[0].azureDisk.kind': Managed}
Deployment:
  - given: {template: {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/web: unconfined}}}}
    fragment: {template: {spec: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}}}
    ensure: {"template.metadata.annotations['container.apparmor.security.beta.kubernetes.io/web']": null}
  - given: {}
    fragment: {strategy: {type: Recreate}}
    ensure: {strategy.rollingUpdate: null}
  - given: {}
    fragment: {template: {metadata: {labels: {app: b}}}}
    ensure: {selector.matchLabels.app: b}
  - given: {selector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}}
    fragment: {template: {metadata: {labels: {tier: a}}}}
    ensure: {'selector.matchExpressions[0].operator': In, 'selector.matchExpressions[0].values': [a]}
  - given: {progressDeadlineSeconds: 60}
    fragment: {minReadySeconds: 100}
    ensure: {progressDeadlineSeconds: 101}
  - given: {minReadySeconds: 700, progressDeadlineSeconds: 900}
    fragment: {progressDeadlineSeconds: {$delete: true}}
    ensure: {minReadySeconds: 599}
  - given: {strategy: {rollingUpdate: {maxSurge: 0}}}
    fragment: {strategy: {rollingUpdate: {maxUnavailable: 0%}}}
    ensure: {strategy.rollingUpdate.maxSurge: 1}
DaemonSet:
  - given: {}
    fragment: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}
    ensure: {updateStrategy.rollingUpdate.maxUnavailable: 0}
  - given: {}
    fragment: {updateStrategy: {rollingUpdate: {maxUnavailable: 0}}}
    ensure: {updateStrategy.rollingUpdate.maxSurge: 1}
ReplicationController:
  - given: {}
    fragment: {template: {metadata: {labels: {app: b}}}}
    ensure: {selector.app: b}
Job:
  - given: {selector: {matchExpressions: [{key: app, operator: NotIn, values: [b]}]}}
    fragment: {template: {metadata: {labels: {app: b}}}}
    ensure: {selector.matchExpressions: null}
  - given:
      podFailurePolicy: {rules: [{action: Count, onExitCodes: {containerName: init, operator: In, values: [1]}}]}
      template: {spec: {initContainers: [{name: init, image: a}]}}
    fragment: {template: {spec: {initContainers: {$delete: true}}}}
    ensure: {podFailurePolicy.rules: null}
  - given: {podFailurePolicy: {rules: [{action: Count, onExitCodes: {operator: In, values: [1]}}]}}
    each: object.spec.podFailurePolicy.rules
    fragment: {onExitCodes: {$delete: true}}
    ensure: {podFailurePolicy.rules: null}
  - given: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: 0-2}]}}
    each: object.spec.successPolicy.rules
    fragment: {succeededCount: 5}
    ensure: {'successPolicy.rules[0].succeededIndexes': null}
  - given: {completionMode: Indexed, completions: 5, parallelism: 20000, backoffLimitPerIndex: 1, maxFailedIndexes: 4}
    fragment: {completions: 200000}
    ensure: {parallelism: 10000}
  - given: {parallelism: 3}
    fragment: {completionMode: Indexed}
    ensure: {completions: 3}
  - given: {metadata: {name: x.y}}
    fragment: {completionMode: Indexed}
    ensure: metadata.name cannot stand together with spec.completionMode and spec.completions
  - given: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededIndexes: "1,4"}]}}
    fragment: {completions: 3}
    ensure: {successPolicy: null}
  - given: {completionMode: Indexed, completions: 5, successPolicy: {rules: [{succeededCount: 4}]}}
    fragment: {completions: 3}
    ensure: {'successPolicy.rules[0].succeededCount': 3}
  - given: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1, maxFailedIndexes: 4}
    fragment: {completions: 3}
    ensure: {maxFailedIndexes: 3}
  - given: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1, maxFailedIndexes: 4}
    fragment: {completionMode: NonIndexed}
    ensure: {backoffLimitPerIndex: null, maxFailedIndexes: null}
  - given: {completionMode: Indexed, completions: 5, backoffLimitPerIndex: 1, maxFailedIndexes: 4, podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {operator: In, values: [1]}}]}}
    fragment: {backoffLimitPerIndex: {$delete: true}}
    ensure: {podFailurePolicy.rules: null, maxFailedIndexes: null}
  - given: {parallelism: 200000, completions: 1}
    fragment: {completionMode: Indexed}
    ensure: {parallelism: 100000}
  - given: {completionMode: Indexed, completions: 200000}
    fragment: {backoffLimitPerIndex: 1}
    ensure: {maxFailedIndexes: 10000}
  - given: {}
    fragment: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: side, operator: In, values: [1]}}]}}
    ensure: spec.podFailurePolicy.rules[0] needs an item of spec.template.spec.containers
  - given: {template: {spec: {restartPolicy: OnFailure}}}
    fragment: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
    ensure: {template.spec.restartPolicy: Never, podReplacementPolicy: Failed}
  - given: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [1]}}]}}
    each: object.spec.podFailurePolicy.rules
    fragment: {onPodConditions: [{type: DisruptionTarget}]}
    ensure: {'podFailurePolicy.rules[0].onExitCodes': null}
  - given: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: NotIn, values: [0, 5]}}]}}
    each: object.spec.podFailurePolicy.rules
    fragment: {onExitCodes: {operator: In, values: [2]}}
    ensure: {'podFailurePolicy.rules[0].onExitCodes.values[0]': 2, 'podFailurePolicy.rules[0].onExitCodes.values[2]': null}
  - given: {manualSelector: true, selector: {matchLabels: {app: a}}}
    fragment: {manualSelector: false}
    ensure: {selector: null}
  - given: {manualSelector: true, selector: {matchLabels: {app: a}}}
    fragment: {selector: {$delete: true}}
    ensure: {manualSelector: null}
  - given: {completionMode: Indexed, completions: 30, successPolicy: {rules: [&rule {succeededCount: 1}, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule, *rule]}}
    fragment: {successPolicy: {rules: [{succeededCount: 2}]}}
    ensure: {'successPolicy.rules[19]': null}
Service:
  - given: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30081, ports: [{port: 80, nodePort: 30080}], metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}}}
    fragment: {type: ClusterIP}
    ensure: {'metadata.annotations[''service.beta.kubernetes.io/load-balancer-source-ranges'']': null, 'ports[0].nodePort': null, externalTrafficPolicy: null, healthCheckNodePort: null, allocateLoadBalancerNodePorts: null}
  - given: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30081}
    fragment: {externalTrafficPolicy: Cluster}
    ensure: {healthCheckNodePort: null}
  - given: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30081}
    fragment: {ports: [{port: 80, nodePort: 30081}]}
    ensure: {healthCheckNodePort: null}
  - given: {}
    fragment: {externalTrafficPolicy: Local}
    ensure: spec.externalTrafficPolicy cannot stand together with spec.type
  - given: {externalIPs: [192.0.2.1]}
    fragment: {externalIPs: {$delete: true}}
    ensure: {externalTrafficPolicy: null}
  - given: {}
    fragment: {ports: [{port: 81, name: a}]}
    ensure: {'ports[0].name': tcp-80}
  - given: {ports: [{port: 80, name: a}]}
    fragment: {ports: [{port: 81, name: a}]}
    ensure: {'ports[0].name': tcp-80}
  - given: {ports: [{port: 80, name: a}, {port: 81, name: b}]}
    each: object.spec.ports
    fragment: {port: 80}
    ensure: spec.ports[1] cannot stand together with spec.ports[0]
  - given: {clusterIP: 127.77.9.1, clusterIPs: [127.77.9.1]}
    fragment: {clusterIP: None}
    ensure: {clusterIPs: null}
  - given: {clusterIP: 127.77.9.1, ipFamilyPolicy: SingleStack}
    fragment: {type: ExternalName, externalName: a}
    ensure: {clusterIP: null, ipFamilyPolicy: null}
  - given: {}
    fragment: {type: ExternalName}
    ensure: spec.type needs spec.externalName
  - given: {clusterIP: None}
    fragment: {type: NodePort}
    ensure: {clusterIP: null}
  - given: {type: ExternalName, externalName: a, ports: null}
    fragment: {type: ClusterIP}
    ensure: spec.type needs spec.ports
  - given: {clusterIP: None, selector: null, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: RequireDualStack}
    fragment: {ipFamilyPolicy: SingleStack}
    ensure: {'ipFamilies[1]': null}
  - given: {metadata: {annotations: {service.kubernetes.io/topology-aware-hints: Auto}}}
    fragment: {metadata: {annotations: {service.kubernetes.io/topology-mode: Disabled}}}
    ensure: {'metadata.annotations[''service.kubernetes.io/topology-aware-hints'']': null}
Ingress:
  - given: {}
    fragment: {defaultBackend: {service: {$delete: true}}}
    ensure: spec.defaultBackend needs spec.rules
  - given: {metadata: {annotations: {kubernetes.io/ingress.class: a}}}
    fragment: {ingressClassName: b}
    ensure: {'metadata.annotations[''kubernetes.io/ingress.class'']': null}
  - given: {}
    fragment: {defaultBackend: {resource: {kind: A, name: a}}}
    ensure: {defaultBackend.service: null}
  - given: {}
    fragment: {defaultBackend: {service: {port: {name: a}}}}
    ensure: {defaultBackend.service.port.number: null}
  - given: {}
    fragment: {defaultBackend: {$delete: true}}
    ensure: spec.defaultBackend needs spec.rules
  - given: {rules: [{http: {paths: [{path: /a//b, pathType: ImplementationSpecific, backend: {resource: {kind: A, name: a}}}]}}]}
    each: "object.spec.rules[*].http.paths"
    fragment: {pathType: Prefix}
    ensure: spec.rules[0].http.paths[0].path cannot stand together with spec.rules[0].http.paths[0].pathType
PersistentVolumeClaim:
  - given: {dataSource: {kind: PersistentVolumeClaim, name: a}}
    fragment: {dataSource: {name: {$delete: true}}}
    ensure: {dataSource: null}
  - given: {dataSource: {kind: PersistentVolumeClaim, name: a}}
    fragment: {dataSource: {kind: {$delete: true}}}
    ensure: {dataSource: null}
  - given: {dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}}
    fragment: {dataSourceRef: {apiGroup: {$delete: true}}}
    ensure: {dataSourceRef: null}
  - given: {}
    fragment: {accessModes: [ReadWriteOncePod]}
    ensure: {'accessModes[0]': null}
  - given: {dataSource: {kind: PersistentVolumeClaim, name: a}}
    fragment: {dataSourceRef: {kind: PersistentVolumeClaim, name: b}}
    ensure: {dataSource: null}
  - given: {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: a}}
    fragment: {dataSource: {kind: PersistentVolumeClaim}}
    ensure: {dataSource.apiGroup: null}
  - given: {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: a}}}
    fragment: {storageClassName: b}
    ensure: {'metadata.annotations[''volume.beta.kubernetes.io/storage-class'']': null}
HorizontalPodAutoscaler:
  - given: {}
    fragment: {minReplicas: 5}
    ensure: {maxReplicas: 5}
PodDisruptionBudget:
  - given: {}
    fragment: {maxUnavailable: 1}
    ensure: {minAvailable: null}
