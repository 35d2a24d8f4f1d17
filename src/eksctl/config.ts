/** What the CLI reads of an eksctl file before it has an app. */
export { Findings } from './private/findings';
export { type ExistingSubnet, fileSubnets, importVpc } from './private/network';
export { type ClusterConfig, readClusterConfig } from './private/schema';
