import { Size, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import { NodeImage } from '../image';
import { AdditionalVolume, NodegroupOptions } from '../nodegroup-options';

const DEFAULT_SIZE = Size.gibibytes(80);
const DATA_VOLUMES = {
  AmazonLinux2023: { deviceName: '/dev/xvda', least: 20 },
  AmazonLinux2: { deviceName: '/dev/xvda', least: 20 },
  Bottlerocket: { deviceName: '/dev/xvdb', least: 20 },
  Windows: { deviceName: '/dev/sda1', least: 50 },
};

export function blockDevices(scope: Construct, image: NodeImage, { volume = {}, additionalVolumes = [] }: NodegroupOptions): ec2.BlockDevice[] {
  const { deviceName, least } = DATA_VOLUMES[image._family];
  const gibibytes = (volume.size ?? DEFAULT_SIZE).toGibibytes();
  if (image._options.amiId === undefined && (literal(gibibytes) ?? least) < least) {
    fail(scope, `the volume's size is ${gibibytes} GiB, and the ${image._family} image needs ${least}. Give at least that.`);
  }
  // Bottlerocket's first volume holds only the system, which takes 4 GiB in the NVIDIA variant.
  const system = image._family === 'Bottlerocket' ? [{ deviceName: '/dev/xvda', size: Size.gibibytes(4), encryptionKey: volume.encryptionKey }] : [];
  const volumes: AdditionalVolume[] = [...system, { ...volume, deviceName }, ...additionalVolumes];
  const twice = volumes.find((each, index) => volumes.findIndex((other) => other.deviceName === each.deviceName) < index);
  if (twice) {
    fail(scope, `two volumes have the device ${twice.deviceName}. Give the additional one another, such as /dev/xvdc.`);
  }
  new Set(volumes.flatMap(({ encryptionKey }) => encryptionKey ?? [])).forEach((key) => admitAutoScaling(scope, key));
  return volumes.map(blockDevice);
}

function blockDevice({ deviceName, size = DEFAULT_SIZE, type, iops, throughput, encryptionKey, snapshotId }: AdditionalVolume): ec2.BlockDevice {
  const volumeType = type ?? ec2.EbsDeviceVolumeType.GP3;
  const options = { encrypted: true, kmsKey: encryptionKey, deleteOnTermination: true, volumeType, iops, throughput };
  const volume = snapshotId === undefined
    ? ec2.BlockDeviceVolume.ebs(size.toGibibytes(), options)
    : ec2.BlockDeviceVolume.ebsFromSnapshot(snapshotId, { ...options, volumeSize: size.toGibibytes() });
  return { deviceName, volume };
}

/** Without this, each instance is terminated as it launches. The role is in a condition, since it may not exist before the first group. */
function admitAutoScaling(scope: Construct, key: kms.IKey): void {
  const { partition, account } = Stack.of(scope);
  const role = `arn:${partition}:iam::${account}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling`;
  const statement = (actions: string[], more: object = {}): iam.PolicyStatement => new iam.PolicyStatement({
    principals: [new iam.AnyPrincipal()],
    actions,
    resources: ['*'],
    conditions: { ArnEquals: { 'aws:PrincipalArn': role }, StringEquals: { 'kms:CallerAccount': account }, ...more },
  });
  key.addToResourcePolicy(statement(['kms:Decrypt', 'kms:DescribeKey', 'kms:Encrypt', 'kms:GenerateDataKey*', 'kms:ReEncrypt*']));
  key.addToResourcePolicy(statement(['kms:CreateGrant'], { Bool: { 'kms:GrantIsForAWSResource': 'true' } }));
}
