import { goInstaller } from '../go';

// conda-forge's build is from 2019, and cannot read aws-auth.
export default goInstaller('iam-authenticator', 'integ/bed/judges/authenticator');
