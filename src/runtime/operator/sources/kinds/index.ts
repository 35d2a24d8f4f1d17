import { gitRepository } from './git';
import { helmRepository } from './helm';
import { httpRepository } from './http';
import { ociRepository } from './oci';
import { s3Object } from './s3';
import { RemoteSources } from '../../../../contract/component';
import { SourceKind } from '../kind';

/** The sources that the operator fetches itself, by their field in `sourceRef`. */
export const SOURCE_KINDS: { readonly [field in keyof RemoteSources]: SourceKind<RemoteSources[field]> } = {
  httpRepository,
  helmRepository,
  ociRepository,
  gitRepository,
  s3Object,
};
