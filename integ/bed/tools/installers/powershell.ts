import { condaInstaller } from '../conda';

export default condaInstaller(['powershell=7.6.6'], ['pwsh']);
