/** How this library's access entries are told from those of other modules. */
import { IConstruct } from 'constructs';
import { DECLARED_BY_METADATA, DeclaredBy } from '../contract/assembly';

/** Entries of grants and of the handler sit in a construct, directly under the stack, whose id begins with this. */
export const ENTRY_ID_PREFIX = 'AccessEntry';

/** The ids that this library makes for entries. */
export const GENERATED_ENTRY_ID = new RegExp(`^${ENTRY_ID_PREFIX}[A-Za-z0-9]*[0-9A-F]{12}$`);

export function isOwnEntry(resource: IConstruct): boolean {
  return GENERATED_ENTRY_ID.test(resource.node.scope!.node.id);
}

/** Notes who asked for a principal's access. It goes in the assembly and not the template, where a renamed grant would count as a change. */
export function noteDeclaredBy(holder: IConstruct, source: IConstruct, principalArn: string): void {
  const declaredBy: DeclaredBy = { version: 1, construct: source.node.path, principalArn };
  holder.node.addMetadata(DECLARED_BY_METADATA, declaredBy);
}
