import { App } from 'aws-cdk-lib';
import { addExamples } from './stacks';

const app = new App();
addExamples(app);
app.synth();
