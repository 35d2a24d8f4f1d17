import { Aspects } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';

/** After users' mutating aspects, and before the read-only ones. */
const PRIORITY = 890;

/** Runs `work` once, when the app has declared all its constructs. */
export function atSynth(construct: IConstruct, work: () => void): void {
  let done = false;
  const visit = (node: IConstruct): void => {
    if (node === construct && !done) {
      done = true;
      work();
    }
  };
  Aspects.of(construct).add({ visit }, { priority: PRIORITY });
}
