import * as fs from 'node:fs';
import * as path from 'node:path';
import { S3 } from '../aws/s3';
import { Environment, HOME, NotModelled } from '../aws/service';

export interface StackArtifact {
  readonly name: string;
  readonly environment: Environment;
  readonly templateFile: string;
  readonly executionRoleArn?: string;
  readonly tags: Record<string, string>;
}

/** Publishes an assembly's file assets, and returns its stacks with each one after those that it depends on. */
export function publishAssembly(directory: string, s3: S3): StackArtifact[] {
  const { artifacts, missing } = readJson(path.join(directory, 'manifest.json'));
  if (missing?.length > 0) {
    throw new NotModelled(`context lookups (${missing[0].key})`);
  }
  const stacks: StackArtifact[] = [];
  const seen = new Set<string>();
  const visit = (id: string): void => {
    if (seen.has(id) || !artifacts[id]) {
      return;
    }
    seen.add(id);
    const { type, properties, environment, dependencies = [] } = artifacts[id];
    dependencies.forEach(visit);
    if (type === 'cdk:cloud-assembly') {
      stacks.push(...publishAssembly(path.join(directory, properties.directoryName), s3));
    } else if (type === 'aws:cloudformation:stack') {
      const [account, region] = environment.replace('unknown-account', HOME.account).replace('unknown-region', HOME.region).split('/').slice(2);
      const manifests = dependencies.map((each: string) => artifacts[each]).filter((each: any) => each?.type === 'cdk:asset-manifest');
      manifests.forEach((manifest: any) => publishFiles(directory, manifest.properties.file, s3, { account, region }));
      stacks.push({
        name: properties.stackName ?? id,
        environment: { account, region },
        templateFile: path.join(directory, properties.templateFile),
        executionRoleArn: properties.cloudFormationExecutionRoleArn && fillIn(properties.cloudFormationExecutionRoleArn, { account, region }),
        tags: properties.tags ?? {},
      });
    }
  };
  Object.keys(artifacts).forEach(visit);
  return stacks;
}

function publishFiles(directory: string, manifest: string, s3: S3, environment: Environment): void {
  for (const { source, destinations } of Object.values<any>(readJson(path.join(directory, manifest)).files ?? {})) {
    for (const { bucketName, objectKey } of Object.values<any>(destinations)) {
      s3.publish(fillIn(bucketName, environment), objectKey, path.resolve(directory, source.path));
    }
  }
}

function fillIn(text: string, { account, region }: Environment): string {
  return text.replaceAll('${AWS::Partition}', 'aws').replaceAll('${AWS::AccountId}', account).replaceAll('${AWS::Region}', region);
}

function readJson(file: string): any {
  return JSON.parse(fs.readFileSync(file, 'utf8'));
}
