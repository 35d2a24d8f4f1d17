import { condaInstaller } from '../conda';

export default condaInstaller(['kubernetes-node=1.34.3'], ['kubelet']);
