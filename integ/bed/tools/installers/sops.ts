import { condaInstaller } from '../conda';

/** They make the files and the keys that the operator must decrypt. */
export default condaInstaller(['go-sops=3.13.1', 'age=1.3.1'], ['sops', 'age-keygen']);
