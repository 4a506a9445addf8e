# Made by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: validationpolicies.kubegraft.io
spec:
  group: kubegraft.io
  names:
    categories:
    - kubegraft
    kind: ValidationPolicy
    plural: validationpolicies
    shortNames:
    - vpol
    singular: validationpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.match.kinds
      name: Kinds
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Refuses objects that break its rules.
        properties:
          spec:
            description: Which objects to judge, and by which rules.
            nullable: true
            properties:
              exclude:
                description: A request that any of these entries selects is exempt.
                items:
                  description: Selects the requests for which everything given here
                    holds.
                  nullable: true
                  properties:
                    groups:
                      description: The user must be in one of these groups, with *
                        for any text.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    kinds:
                      description: Pod, apps/Deployment, apps/v1/Deployment or *.
                        A custom kind needs its group.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    names:
                      description: The object's name, with * for any text. Under generateName,
                        the prefix is tested.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    namespaceSelector:
                      description: Tests the namespace's labels, or a Namespace's
                        own. No other cluster-scoped object matches.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Tests that must all hold.
                          items:
                            description: A test of one label.
                            nullable: true
                            properties:
                              key:
                                description: The label's key.
                                nullable: true
                                type: string
                              operator:
                                description: How the label relates to the values.
                                  One of In, NotIn, Exists, DoesNotExist.
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        matchLabels:
                          description: Labels that must all be present, with these
                            values.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    namespaces:
                      description: Names, with * for any text. A Namespace is tested
                        by its own name; no other cluster-scoped object matches.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    objectSelector:
                      description: Tests the object's labels.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Tests that must all hold.
                          items:
                            description: A test of one label.
                            nullable: true
                            properties:
                              key:
                                description: The label's key.
                                nullable: true
                                type: string
                              operator:
                                description: How the label relates to the values.
                                  One of In, NotIn, Exists, DoesNotExist.
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        matchLabels:
                          description: Labels that must all be present, with these
                            values.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    operations:
                      description: In match, the default is CREATE and UPDATE, or
                        with subresources every operation.
                      items:
                        description: One of CREATE, UPDATE, DELETE, CONNECT.
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    subresources:
                      description: Selects requests for these subresources, such as
                        exec or scale, in place of the object's own.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    users:
                      description: Who makes the request, with * for any text.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    where:
                      description: Conditions that must all hold.
                      items:
                        description: A test of one field.
                        nullable: true
                        properties:
                          operator:
                            description: An absent field satisfies only NotIn, NotMatches
                              and DoesNotExist. One of In, NotIn, Exists, DoesNotExist,
                              Matches, NotMatches, Gt, Lt.
                            nullable: true
                            type: string
                          path:
                            description: Starts at object, oldObject, request, namespace,
                              item, containers or lookups, and goes on with .field,
                              ['any.key/x'], [0], [*] or [PATH]. Under [*], the condition
                              holds if it holds for any item.
                            nullable: true
                            type: string
                          values:
                            description: Texts for In and NotIn; RE2 patterns for
                              the whole string for Matches and NotMatches; one number
                              or quantity for Gt and Lt. A $from or $join may stand
                              for any of them, or for all.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              lookups:
                additionalProperties:
                  description: Other objects in the cluster, kept up to date by a
                    watch.
                  nullable: true
                  properties:
                    kind:
                      description: ConfigMap, apps/Deployment or example.com/v1/Team.
                        Secrets cannot be looked up.
                      nullable: true
                      type: string
                    labelSelector:
                      description: Keeps the objects that have these labels.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Tests that must all hold.
                          items:
                            description: A test of one label.
                            nullable: true
                            properties:
                              key:
                                description: The label's key.
                                nullable: true
                                type: string
                              operator:
                                description: How the label relates to the values.
                                  One of In, NotIn, Exists, DoesNotExist.
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        matchLabels:
                          description: Labels that must all be present, with these
                            values.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: A name, a $from or a $join. With it, the look-up
                        is that object, or absent. Without it, it is a list, which
                        never holds the request's own object.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    namespace:
                      description: A name, or * for all. The default is the request's.
                      nullable: true
                      type: string
                    selects:
                      description: A path to labels. Keeps the objects whose own selector
                        matches them.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                description: By name. A path reads one as lookups.NAME.
                nullable: true
                type: object
              match:
                description: The requests that this policy is for.
                nullable: true
                properties:
                  groups:
                    description: The user must be in one of these groups, with * for
                      any text.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  kinds:
                    description: Pod, apps/Deployment, apps/v1/Deployment or *. A
                      custom kind needs its group.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  names:
                    description: The object's name, with * for any text. Under generateName,
                      the prefix is tested.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  namespaceSelector:
                    description: Tests the namespace's labels, or a Namespace's own.
                      No other cluster-scoped object matches.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Tests that must all hold.
                        items:
                          description: A test of one label.
                          nullable: true
                          properties:
                            key:
                              description: The label's key.
                              nullable: true
                              type: string
                            operator:
                              description: How the label relates to the values. One
                                of In, NotIn, Exists, DoesNotExist.
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        description: Labels that must all be present, with these values.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Names, with * for any text. A Namespace is tested
                      by its own name; no other cluster-scoped object matches.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  objectSelector:
                    description: Tests the object's labels.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Tests that must all hold.
                        items:
                          description: A test of one label.
                          nullable: true
                          properties:
                            key:
                              description: The label's key.
                              nullable: true
                              type: string
                            operator:
                              description: How the label relates to the values. One
                                of In, NotIn, Exists, DoesNotExist.
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        description: Labels that must all be present, with these values.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  operations:
                    description: In match, the default is CREATE and UPDATE, or with
                      subresources every operation.
                    items:
                      description: One of CREATE, UPDATE, DELETE, CONNECT.
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subresources:
                    description: Selects requests for these subresources, such as
                      exec or scale, in place of the object's own.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  users:
                    description: Who makes the request, with * for any text.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  where:
                    description: Conditions that must all hold.
                    items:
                      description: A test of one field.
                      nullable: true
                      properties:
                        operator:
                          description: An absent field satisfies only NotIn, NotMatches
                            and DoesNotExist. One of In, NotIn, Exists, DoesNotExist,
                            Matches, NotMatches, Gt, Lt.
                          nullable: true
                          type: string
                        path:
                          description: Starts at object, oldObject, request, namespace,
                            item, containers or lookups, and goes on with .field,
                            ['any.key/x'], [0], [*] or [PATH]. Under [*], the condition
                            holds if it holds for any item.
                          nullable: true
                          type: string
                        values:
                          description: Texts for In and NotIn; RE2 patterns for the
                            whole string for Matches and NotMatches; one number or
                            quantity for Gt and Lt. A $from or $join may stand for
                            any of them, or for all.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              mode:
                default: Enforce
                description: Warn only tells the client what would happen, and Audit
                  only records it. One of Enforce, Warn, Audit.
                nullable: true
                type: string
              rules:
                description: All of them must hold.
                items:
                  description: One verb, tested on the object or on each item of a
                    list.
                  nullable: true
                  properties:
                    at:
                      description: A path to what the verb tests, in place of the
                        object or the item.
                      nullable: true
                      type: string
                    each:
                      description: A path to a list, or through [*] to several. The
                        verb tests each item as if it were the object.
                      nullable: true
                      type: string
                    forbid:
                      description: A pattern that must not fit.
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    message:
                      description: Ends this rule's line in a refusal. Say what to
                        do next.
                      nullable: true
                      type: string
                    name:
                      description: Starts this rule's line in a refusal. Unique within
                        the policy.
                      nullable: true
                      type: string
                    podSecurity:
                      description: Refuses the Pods that Kubernetes' Pod Security
                        admission would.
                      nullable: true
                      properties:
                        level:
                          description: The standard to meet. One of baseline, restricted.
                          nullable: true
                          type: string
                        version:
                          description: The release of Kubernetes whose checks apply,
                            from v1.25 on, or latest.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    require:
                      description: 'A pattern that must fit: a fragment of the object,
                        with operators such as $in in place of any value.'
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    where:
                      description: Conditions that must all hold for the rule to apply.
                        With each, they are tested for every item.
                      items:
                        description: A test of one field.
                        nullable: true
                        properties:
                          operator:
                            description: An absent field satisfies only NotIn, NotMatches
                              and DoesNotExist. One of In, NotIn, Exists, DoesNotExist,
                              Matches, NotMatches, Gt, Lt.
                            nullable: true
                            type: string
                          path:
                            description: Starts at object, oldObject, request, namespace,
                              item, containers or lookups, and goes on with .field,
                              ['any.key/x'], [0], [*] or [PATH]. Under [*], the condition
                              holds if it holds for any item.
                            nullable: true
                            type: string
                          values:
                            description: Texts for In and NotIn; RE2 patterns for
                              the whole string for Matches and NotMatches; one number
                              or quantity for Gt and Lt. A $from or $join may stand
                              for any of them, or for all.
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              workloads:
                description: 'For a policy on Pods: also refuses a Deployment, Job
                  or other workload whose Pod it would refuse.'
                nullable: true
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              conditions:
              - reason: Pending
                status: "False"
                type: Ready
            description: Written by kubegraft.
            properties:
              conditions:
                description: Ready means that every replica enforces this spec, and
                  is being called.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status changed.
                      format: date-time
                      type: string
                    message:
                      description: What is wrong, if anything.
                      type: string
                    observedGeneration:
                      description: The generation that this is about.
                      type: integer
                    reason:
                      description: InForce, Pending, Invalid, LookupFailed, Unreachable
                        or NotRegistered.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready, or Stalled for a policy that does not load.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastGoodSpec:
                description: That spec as JSON. It stays in force while a later one
                  does not load.
                type: string
              observedGeneration:
                description: The latest generation that came into force.
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
