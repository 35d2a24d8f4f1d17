apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig

metadata:
  name: shop
  region: eu-west-1
  version: '1.35'

accessConfig:
  authenticationMode: API
  bootstrapClusterCreatorAdminPermissions: false
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/dev
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy
          accessScope: {type: namespace, namespaces: [dev-*]}

iamIdentityMappings:
  - arn: arn:aws:iam::111122223333:role/admin
    groups: [system:masters]

cloudWatch:
  clusterLogging: {enableTypes: [all], logRetentionInDays: 90}

nodeGroups:
  - name: batch
    privateNetworking: true
    minSize: 0
    maxSize: 10
    instancesDistribution:
      instanceTypes: [c7g.large, m7g.large]
      onDemandPercentageAboveBaseCapacity: 0
    taints: [{key: workload, value: batch, effect: NoSchedule}]

managedNodeGroups:
  - name: system
    privateNetworking: true
    desiredCapacity: 2

addons:
  - name: vpc-cni
  - name: coredns
