import { condaInstaller } from '../conda';

/** The peer that the renderer's output and the operator's speed are compared with. */
export default condaInstaller(['kubernetes-helm=4.2.0'], ['helm']);
