export interface Hardware {
  readonly architecture: 'x86_64' | 'arm64';
  readonly accelerator?: 'nvidia' | 'neuron';
}

/**
 * What an instance type's name says of its hardware. Undefined if no node can have that type.
 *
 * The CDK's `InstanceType.architecture` throws on names such as u-6tb1.metal and p6-b200.48xlarge.
 */
export function hardwareOfType(name: string): Hardware | undefined {
  const [, series, generation, options, suffix] = /^([a-z]+)(\d*)([a-z]*)(-[a-z0-9-]+)?\.[a-z0-9-]+$/.exec(name) ?? [];
  if (!series || !(generation || suffix) || series === 'mac') {
    return undefined;
  }
  const arm = series === 'a' || options.includes('g') || (suffix ?? '').startsWith('-gb');
  const architecture = arm ? 'arm64' : 'x86_64';
  if (series === 'inf' || series === 'trn') {
    return { architecture, accelerator: 'neuron' };
  }
  // g4ad has an AMD GPU.
  const nvidia = ['p', 'g', 'gr'].includes(series) && options !== 'ad';
  return { architecture, accelerator: nvidia ? 'nvidia' : undefined };
}
