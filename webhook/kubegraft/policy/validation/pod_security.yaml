# The Pod Security Standards as ValidationPolicy rules, each named by the id of Kubernetes' own check.
# A rule counts from minor version `since`, until before `until`, and a `linuxOnly` one skips Windows Pods.
# Under `restricted`, a check that another `replaces` is not run.
baseline:
  - name: appArmorProfile
    require:
      metadata:
        annotations:
          $entries:
            $every:
              $anyOf:
                - key: {$notMatches: 'container\.apparmor\.security\.beta\.kubernetes\.io/.*'}
                - value: {$matches: ["runtime/default", "localhost/(?s:.*)", ""]}
  - name: appArmorProfile
    inBothContexts: {appArmorProfile: {$optional: {type: {$in: [RuntimeDefault, Localhost]}}}}

  - name: capabilities_baseline
    each: containers
    require:
      securityContext:
        capabilities:
          add:
            $every:
              $in: [AUDIT_WRITE, CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, MKNOD, NET_BIND_SERVICE, SETFCAP,
                SETGID, SETPCAP, SETUID, SYS_CHROOT]

  - name: hostNamespaces
    require: {spec: {hostNetwork: {$not: true}, hostPID: {$not: true}, hostIPC: {$not: true}}}

  - name: hostPathVolumes
    each: object.spec.volumes
    require: {hostPath: {$exists: false}}

  - name: hostPorts
    each: containers
    require: {ports: {$every: {hostPort: {$optional: 0}}}}

  - name: hostProbesAndHostLifecycle
    since: 34
    each: containers
    require:
      livenessProbe: &noHost
        $optional: {httpGet: {host: {$optional: ""}}, tcpSocket: {host: {$optional: ""}}}
      readinessProbe: *noHost
      startupProbe: *noHost
      lifecycle: {$optional: {postStart: *noHost, preStop: *noHost}}

  - name: privileged
    each: containers
    require: {securityContext: {privileged: {$not: true}}}

  - name: procMount
    each: containers
    require: {securityContext: {procMount: {$optional: Default}}}

  - name: seLinuxOptions
    inBothContexts: {seLinuxOptions: {$optional: {user: {$optional: ""}, role: {$optional: ""}}}}
  - name: seLinuxOptions
    until: 31
    inBothContexts:
      seLinuxOptions: {$optional: {type: {$in: [container_t, container_init_t, container_kvm_t, ""]}}}
  - name: seLinuxOptions
    since: 31
    inBothContexts:
      seLinuxOptions:
        $optional: {type: {$in: [container_t, container_init_t, container_kvm_t, container_engine_t, ""]}}

  - name: seccompProfile_baseline
    inBothContexts: &confined {seccompProfile: {$optional: {type: {$in: [RuntimeDefault, Localhost]}}}}

  - name: sysctls
    each: object.spec.securityContext.sysctls
    # Each name, with the version from which it is safe.
    safeNames:
      kernel.shm_rmid_forced: 0
      net.ipv4.ip_local_port_range: 0
      net.ipv4.ip_unprivileged_port_start: 0
      net.ipv4.ping_group_range: 0
      net.ipv4.tcp_syncookies: 0
      net.ipv4.ip_local_reserved_ports: 27
      net.ipv4.tcp_fin_timeout: 29
      net.ipv4.tcp_keepalive_intvl: 29
      net.ipv4.tcp_keepalive_probes: 29
      net.ipv4.tcp_keepalive_time: 29
      net.ipv4.tcp_rmem: 32
      net.ipv4.tcp_wmem: 32

  - name: windowsHostProcess
    inBothContexts: {windowsOptions: {$optional: {hostProcess: {$not: true}}}}

restricted:
  - name: allowPrivilegeEscalation
    linuxOnly: true
    each: containers
    require: {securityContext: {allowPrivilegeEscalation: false}}

  - name: capabilities_restricted
    replaces: capabilities_baseline
    linuxOnly: true
    each: containers
    require: {securityContext: {capabilities: {drop: [ALL], add: {$every: NET_BIND_SERVICE}}}}

  - name: restrictedVolumes
    replaces: hostPathVolumes
    each: object.spec.volumes
    require:
      $anyOf:
        - projected: {$exists: true}
        - configMap: {$exists: true}
        - secret: {$exists: true}
        - emptyDir: {$exists: true}
        - persistentVolumeClaim: {$exists: true}
        - csi: {$exists: true}
        - downwardAPI: {$exists: true}
        - ephemeral: {$exists: true}
        - image: {$exists: true}

  - name: runAsNonRoot
    inBothContexts: {runAsNonRoot: {$optional: true}}
  - name: runAsNonRoot
    each: containers
    where: [{path: object.spec.securityContext.runAsNonRoot, operator: DoesNotExist}]
    require: {securityContext: {runAsNonRoot: true}}

  - name: runAsUser
    inBothContexts: {runAsUser: {$not: 0}}

  - name: seccompProfile_restricted
    replaces: seccompProfile_baseline
    linuxOnly: true
    inBothContexts: *confined
  - name: seccompProfile_restricted
    linuxOnly: true
    each: containers
    where: [{path: object.spec.securityContext.seccompProfile, operator: DoesNotExist}]
    require: {securityContext: {seccompProfile: {type: {$in: [RuntimeDefault, Localhost]}}}}
