# An eksctl file as the first release read it. It has no version, so that the default is kept too.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: from-file
  region: us-east-1
  tags: {team: shop}
accessConfig:
  authenticationMode: API_AND_CONFIG_MAP
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/dev
      accessPolicies:
        - policyARN: arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy
          accessScope: {type: namespace, namespaces: [default]}
iamIdentityMappings:
  - arn: arn:aws:iam::111122223333:role/admin
    groups: [system:masters]
cloudWatch:
  clusterLogging: {enableTypes: [audit], logRetentionInDays: 30}
nodeGroups:
  - name: batch
    privateNetworking: true
    minSize: 1
    maxSize: 4
    labels: {workload: batch}
    taints: [{key: workload, value: batch, effect: NoSchedule}]
    preBootstrapCommands: [echo one, echo two]
    kubeletExtraConfig: {kubeReserved: {cpu: 300m}}
  - name: rocket
    amiFamily: Bottlerocket
    instancesDistribution:
      instanceTypes: [c7g.large, m7g.large]
      onDemandPercentageAboveBaseCapacity: 0
managedNodeGroups:
  - name: system
    privateNetworking: true
    desiredCapacity: 2
    labels: {role: system}
    iam:
      withAddonPolicies: {ebs: true}
addons:
  - name: vpc-cni
  - name: coredns
