import { Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { IConstruct } from 'constructs';
import { minorVersion } from '../../cluster/version';
import { fail } from '../../private/diagnostics';
import { Hardware } from '../../private/instance-types';
import { NodeImage, WindowsEdition, WindowsVersion } from '../image';

/** The first minor version of Kubernetes 1 for which each image was published. */
const FIRST_MINOR: Record<string, number> = {
  'AmazonLinux2023': 23,
  'Bottlerocket': 15,
  'Windows 2019': 14,
  'Windows 2022': 23,
  'Windows 2025': 35,
};

/** The pinned AMI, or the public parameter that names the latest one. */
export function machineImage(scope: IConstruct, image: NodeImage, hardware: Hardware, version: string | undefined): ec2.IMachineImage {
  const windows = image._family === 'Windows';
  const os = windows ? ec2.OperatingSystemType.WINDOWS : ec2.OperatingSystemType.LINUX;
  if (windows && (hardware.architecture === 'arm64' || hardware.accelerator === 'neuron')) {
    fail(scope, `Windows does not run on ${hardware.architecture === 'arm64' ? 'Arm' : 'Neuron'} instances. Choose an x86 type such as m5.large.`);
  }
  const { amiId } = image._options;
  if (amiId !== undefined) {
    if (!Token.isUnresolved(amiId) && !/^(ami-[0-9a-f]{8,17}|resolve:ssm:\S+)$/.test(amiId)) {
      fail(scope, `amiId is '${amiId}'. Write it like ami-0123456789abcdef0.`);
    }
    return { getImage: () => ({ imageId: amiId, osType: os, userData: ec2.UserData.custom('') }) };
  }
  if (version === undefined) {
    fail(scope, "the cluster's Kubernetes version is not known, and the image depends on it. Give the cluster its version, or the image an amiId.");
  }
  const name = windows ? `Windows ${image._options.version ?? WindowsVersion.SERVER_2022}` : image._family;
  const minor = minorVersion(scope, version);
  if (minor !== undefined && minor < FIRST_MINOR[name]) {
    fail(scope, `there is no ${name} image for Kubernetes ${version}; the first is for 1.${FIRST_MINOR[name]}. Use a later version.`);
  }
  const parameter = parameterName(scope, image, hardware, version);
  // The default of a template's parameter cannot hold a token, so EC2 itself resolves such a name.
  return minor === undefined ? ec2.MachineImage.resolveSsmParameterAtLaunch(parameter, { os }) : ec2.MachineImage.fromSsmParameter(parameter, { os });
}

function parameterName(scope: IConstruct, image: NodeImage, { architecture, accelerator }: Hardware, version: string): string {
  const options = image._options;
  switch (image._family) {
    case 'AmazonLinux2023':
      if (accelerator === 'neuron' && architecture === 'arm64') {
        fail(scope, 'there is no Neuron image for Arm. Leave the architecture out.');
      }
      return `/aws/service/eks/optimized-ami/${version}/amazon-linux-2023/${architecture}/${accelerator ?? 'standard'}/recommended/image_id`;
    case 'Bottlerocket': {
      // The ordinary variant has the Neuron driver.
      const variant = `${accelerator === 'nvidia' ? '-nvidia' : ''}${options.fips ? '-fips' : ''}`;
      return `/aws/service/bottlerocket/aws-k8s-${version}${variant}/${architecture}/latest/image_id`;
    }
    case 'Windows': {
      const release = `${options.version ?? WindowsVersion.SERVER_2022}-English-${options.edition ?? WindowsEdition.CORE}`;
      return `/aws/service/ami-windows-latest/Windows_Server-${release}-EKS_Optimized-${version}/image_id`;
    }
  }
}
