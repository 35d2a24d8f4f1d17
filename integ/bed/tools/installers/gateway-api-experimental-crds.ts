import { crdInstaller } from './gateway-api-crds';

export default crdInstaller('experimental');
