import { Stack, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { IConstruct } from 'constructs';
import { LAST_MINOR_OF_AMAZON_LINUX_2, minorVersion } from '../../cluster/version';
import { fail, warn } from '../../private/diagnostics';
import { Hardware } from '../../private/instance-types';
import { NodeImage, WindowsEdition, WindowsVersion } from '../image';

/** The first minor version of Kubernetes 1 for which each image was published. */
const FIRST_MINOR: Record<string, number> = {
  'AmazonLinux2023': 23,
  'AmazonLinux2': 11,
  'Bottlerocket': 15,
  'Windows 2019': 14,
  'Windows 2022': 23,
  'Windows 2025': 35,
};


/** The pinned AMI, or the public parameter that names the latest one. */
export function machineImage(scope: IConstruct, image: NodeImage, hardware: Hardware, version: string | undefined): ec2.IMachineImage {
  checkImage(scope, image, hardware, version);
  const os = image._family === 'Windows' ? ec2.OperatingSystemType.WINDOWS : ec2.OperatingSystemType.LINUX;
  const { amiId, cachedInContext } = image._options;
  if (amiId !== undefined) {
    return { getImage: () => ({ imageId: amiId, osType: os, userData: ec2.UserData.custom('') }) };
  }
  if (version === undefined) {
    fail(scope, "the cluster's Kubernetes version is not known, and the image depends on it. Give the cluster its version, or the image an amiId.");
  }
  const { account, region } = Stack.of(scope);
  if (cachedInContext && [version, account, region].some(Token.isUnresolved)) {
    fail(scope, 'cachedInContext looks the image up at synth, and needs a version that is no token and a stack with an env. Give those, or an amiId.');
  }
  if (cachedInContext === undefined) {
    warn(scope, 'unpinnedImage', 'The latest image is read at each deployment, so an unrelated one may replace every node. '
      + 'Give the image cachedInContext: true or an amiId, or accept that with cachedInContext: false.');
  }
  const parameter = parameterName(scope, image, hardware, version);
  // The default of a template's parameter cannot hold a token, so EC2 itself resolves such a name.
  return Token.isUnresolved(version)
    ? ec2.MachineImage.resolveSsmParameterAtLaunch(parameter, { os })
    : ec2.MachineImage.fromSsmParameter(parameter, { os, cachedInContext });
}

/** Refuses an image that AWS does not publish. */
export function checkImage(scope: IConstruct, image: NodeImage, hardware: Hardware, version: string | undefined): void {
  const windows = image._family === 'Windows';
  if (windows && (hardware.architecture === 'arm64' || hardware.accelerator === 'neuron')) {
    fail(scope, `Windows does not run on ${hardware.architecture === 'arm64' ? 'Arm' : 'Neuron'} instances. Choose an x86 type such as m5.large.`);
  }
  const { amiId } = image._options;
  if (amiId !== undefined && !Token.isUnresolved(amiId) && !/^(ami-\w+|resolve:ssm:\S+)$/.test(amiId)) {
    fail(scope, `amiId is '${amiId}'. Write it like ami-0123456789abcdef0.`);
  }
  const minor = amiId === undefined && version !== undefined ? minorVersion(scope, version) : undefined;
  if (minor === undefined) {
    return;
  }
  const name = windows ? `Windows ${image._options.version ?? WindowsVersion.SERVER_2022}` : image._family;
  if (minor < FIRST_MINOR[name]) {
    fail(scope, `there is no ${name} image for Kubernetes ${version}; the first is for 1.${FIRST_MINOR[name]}. Use a later version.`);
  }
  if (name === 'AmazonLinux2' && minor > LAST_MINOR_OF_AMAZON_LINUX_2) {
    fail(scope, `there is no ${name} image for Kubernetes ${version}; the last is for 1.${LAST_MINOR_OF_AMAZON_LINUX_2}. Use AmazonLinux2023.`);
  }
}

function parameterName(scope: IConstruct, image: NodeImage, { architecture, accelerator }: Hardware, version: string): string {
  const options = image._options;
  switch (image._family) {
    case 'AmazonLinux2023':
      if (accelerator === 'neuron' && architecture === 'arm64') {
        fail(scope, 'there is no Neuron image for Arm. Leave the architecture out.');
      }
      return `/aws/service/eks/optimized-ami/${version}/amazon-linux-2023/${architecture}/${accelerator ?? 'standard'}/recommended/image_id`;
    case 'AmazonLinux2': {
      const variant = architecture === 'arm64' ? '-arm64' : accelerator && '-gpu';
      return `/aws/service/eks/optimized-ami/${version}/amazon-linux-2${variant ?? ''}/recommended/image_id`;
    }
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
