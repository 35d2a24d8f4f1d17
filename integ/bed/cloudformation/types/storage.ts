/** Where `cdk bootstrap` keeps assets. */
import { AwsError, arnIn } from '../../aws/service';
import { ResourceType, generatedName, inOneStep } from '../resource';

const bucket = inOneStep({
  createOnly: ['BucketName'],
  put(resource, context) {
    const { s3, account, region } = context.aws;
    const name = resource.physicalId ?? resource.properties.BucketName ?? generatedName(resource, context).toLowerCase();
    if (resource.physicalId === undefined && s3.buckets.has(name)) {
      throw new AwsError('BucketAlreadyExists', `${name} already exists`, 409);
    }
    s3.buckets.set(name, { account, region });
    resource.physicalId = name;
    resource.attributes = {
      Arn: `arn:aws:s3:::${name}`,
      DomainName: `${name}.s3.amazonaws.com`,
      RegionalDomainName: `${name}.s3.${region}.amazonaws.com`,
    };
  },
  remove: ({ physicalId }, { aws }) => aws.s3.deleteBucket(physicalId!),
});

const repository = inOneStep({
  createOnly: ['RepositoryName'],
  put(resource, context) {
    const { ecr } = context.aws;
    const name = resource.physicalId ?? ecr.create(resource.properties.RepositoryName ?? generatedName(resource, context).toLowerCase());
    resource.physicalId = name;
    resource.attributes = { Arn: arnIn(context.aws, 'ecr', `repository/${name}`), RepositoryUri: ecr.uri(name) };
  },
  remove: ({ physicalId }, { aws }) => aws.ecr.delete(physicalId!),
});

export const STORAGE_TYPES: Record<string, ResourceType> = {
  'AWS::S3::Bucket': bucket,
  'AWS::ECR::Repository': repository,
};
