import { RELEASES } from './releases';

/** A difference between what a release and the checkout synthesize for the same app. */
export interface Correction {
  /** The last release that gave the old result. */
  readonly after: string;
  /** Matches `Stack/LogicalId.Properties.Path`. Below `Document`, a manifest is named `Kind/name`. */
  readonly where: RegExp;
  /** What was wrong, or what the change is for. If users must act, or would see nodes replaced, docs/guides/upgrading.md says so too. */
  readonly reason: string;
  /** The nodegroups whose nodes it replaces, by the start of their logical ids. */
  readonly replacesNodes?: string[];
}

const CORRECTIONS: Correction[] = [
  {
    after: 'b003f4f',
    where: /\/EksAccessHandler\w+RoleDefaultPolicy\w+\.Properties\.PolicyDocument/,
    reason: 'A function that left its VPC lost the permission to delete its network interfaces, which then kept the VPC for ever.',
  },
  {
    after: 'b003f4f',
    where: /\/EksAccessHandler\w+Adoption\w+\.Properties\.PolicyDocument/,
    reason: 'A late request could adopt an entry again. The function now asks CloudFormation whether a request still counts.',
  },
  {
    after: 'b003f4f',
    where: /\/(EksAccessHandler\w+Drain\w+|\w+DrainPolicy\w+)$|\/Linux\w+\.DependsOn/,
    reason: "A policy for each draining group overfilled the function's role at 29 groups. They share one.",
  },
  {
    after: 'b003f4f',
    where: /^Eksctl\/FileNodegroupsystemNodes\w+\.Properties\.Tags/,
    reason: "A file's tag changed a managed group and its launch template at once, which EKS refuses. Tags now go to the instances alone.",
  },
  {
    after: 'b003f4f',
    where: /OperatorController\w+\.Properties\.Document\.CustomResourceDefinition\/components\./,
    reason: 'A Component has new optional fields. interfaces.test.ts holds the schema to accepting all that it did.',
  },
  {
    after: 'b003f4f',
    where: /OperatorController\w+\.Properties\.Document\.(Role\/eks-access-operator\.rules\.1|Deployment\/eks-access-operator\..*\.env)/,
    reason: "The operator keeps its renders as Secrets in its own namespace, and divides its pod's memory limit among its processes.",
  },
  {
    after: 'b003f4f',
    where: /OperatorController\w+\.Properties\.Document\.NetworkPolicy\/eks-access-operator/,
    reason: "Every tenant could read the metrics, which name all tenants' Components.",
  },
  {
    after: 'b003f4f',
    where: /OperatorTenant\w+\.Properties\.Document\.Role(Binding)?\/eks-access:deployer:routes/,
    reason: 'A tenant could not apply a route in its own namespace.',
  },
  {
    after: 'b003f4f',
    where: /^Platform\/EdgeCrds/,
    reason: 'The gateway serves five more kinds of the Gateway API, whose CRDs are created where they are missing.',
  },
  {
    after: 'b003f4f',
    where: /^Platform\/EdgeControlPlane\w+\.Properties\.Document\.(CustomResourceDefinition|ClusterRole|GatewayClass)\//,
    reason: 'The control plane serves TrafficPolicies and the new kinds, deploys autoscalers and NetworkPolicies, and holds a class that is in use.',
  },
  {
    after: 'b003f4f',
    where: /^Platform\/EdgeControlPlane\w+\.Properties\.Document\.(ValidatingAdmissionPolicy\/[\w-]+-workloads|NetworkPolicy\/)/,
    reason: "One patch could add a container to a proxy's Deployment, and the control plane's metrics were open to the whole VPC.",
  },
  {
    after: 'b003f4f',
    where: /^Access\/\w+GroupASG\w+\.DependsOn/,
    reason: 'Nodes wait for the VPC CNI add-on, so that an upgrade reaches it first.',
  },
  {
    after: 'b003f4f',
    where: /^Eksctl\/FileClusterRole\w+\.Properties\.ManagedPolicyArns/,
    reason: "As under eksctl, the cluster's role has AmazonEKSVPCResourceController. Without it, pods got no security groups.",
  },
  {
    after: 'b003f4f',
    where: /^Eksctl\/FileNodegroupbatchNodesLaunchTemplate\w+\.Properties\.LaunchTemplateData\.UserData/,
    reason: "As under eksctl, each of a file's preBootstrapCommands is a script of its own. One that failed kept the rest from running.",
    replacesNodes: ['FileNodegroupbatch'],
  },
  {
    after: 'b003f4f',
    where: /^Eksctl\/FileAddon\w+\.Properties\.PreserveOnDelete/,
    reason: 'Taking CoreDNS or kube-proxy out of a file, or rolling back the deployment that added it, removed it from the cluster.',
  },
];

export function correctionsSince(release: string): Correction[] {
  return CORRECTIONS.filter(({ after }) => RELEASES.indexOf(after) >= RELEASES.indexOf(release));
}
