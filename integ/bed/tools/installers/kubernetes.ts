import { condaInstaller } from '../conda';

export default condaInstaller(
  ['etcd=3.4.16', 'kubernetes-server=1.34.3', 'kubernetes-client=1.34.3'],
  ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'],
);
