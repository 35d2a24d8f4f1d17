import { Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { IConstruct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { Hardware, hardwareOfType } from '../../private/instance-types';

/** What an image must support to run on all the instance types. */
export function hardwareOf(scope: IConstruct, instanceTypes: ec2.InstanceType[], given?: ec2.InstanceArchitecture): Hardware {
  const names = instanceTypes.map((type) => type.toString());
  if (names.length === 0 || new Set(names).size < names.length) {
    fail(scope, `instanceTypes is [${names.join(', ')}]. Give at least one type, and each once.`);
  }
  const known = names.filter((name) => !Token.isUnresolved(name)).map((name) => ({ name, ...parse(scope, name) }));
  const architecture = given ?? known[0]?.architecture;
  if (architecture === undefined) {
    fail(scope, 'the instance type is a token, so its architecture is not known. Give the architecture prop.');
  }
  // A given architecture stands, so that a family that these rules get wrong can still be used.
  const stranger = given === undefined && known.find((type) => type.architecture !== architecture);
  if (stranger) {
    fail(scope, `${known[0].name} is ${architecture} and ${stranger.name} is ${stranger.architecture}, and a group has one image. Make two groups.`);
  }
  const [first, ...others] = known.filter((type) => type.accelerator);
  const rival = others.find((type) => type.accelerator !== first.accelerator);
  if (rival) {
    fail(scope, `${first.name} needs the ${first.accelerator} image and ${rival.name} the ${rival.accelerator} one. Make two groups.`);
  }
  return { architecture, accelerator: first?.accelerator };
}

function parse(scope: IConstruct, name: string): Hardware {
  return hardwareOfType(name) ?? fail(scope, `'${name}' is not an instance type that a node can have. Write it like m7g.large.`);
}
