import { App } from 'aws-cdk-lib';
import { AccessStack } from './access';
import { AwsAuthStack } from './aws-auth';

const app = new App();
new AccessStack(app, 'Access');
new AwsAuthStack(app, 'AwsAuth');
app.synth();
