import { CfnResource, Lazy, Stack, TagManager, Token } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { ClusterAccess } from './cluster-access';
import { Declaration } from './declaration';
import { createEntry } from './entry';
import { ClusterHandler } from '../../handler/handler';
import { logicalIdFor } from './identity';
import { MergedAccess } from './merge';
import { GrantRows, writeNodeRow } from './rows';
import { DECLARED_BY_METADATA, DeclaredBy } from '../../contract/assembly';
import { AccessEntryType } from '../grant-options';

/** Whatever depends on some access waits for these. */
export interface Authorization {
  readonly resources: IConstruct[];
  readonly entryArn?: string;
}

const PREFIX = 'AccessEntry';
const GENERATED_ID = new RegExp(`^${PREFIX}[A-Za-z0-9]*[0-9A-F]{12}$`);

/** One principal's access in one stack. This is the seam: it alone decides between an entry, a row, or both. */
export class Binding extends Construct implements Authorization {
  public readonly merged = new MergedAccess();
  public readonly principalArn: string;
  private entry?: CfnResource;
  private rows?: GrantRows;

  constructor(public readonly stack: Stack, public readonly access: ClusterAccess, declaration: Declaration) {
    const { principal, entryId, permissionSet, entryOnly } = declaration;
    super(stack, logicalIdFor(PREFIX, stack, access.settings.identity, principal.identity ?? { key: `id:${entryId}`, label: entryId! }));
    this.principalArn = permissionSet
      ? ClusterHandler.of(this, access.cluster).permissionSetRoleArn(this, 'Role', permissionSet)
      : Lazy.uncachedString({ produce: () => this.merged.arn });
    if (access.writesRows && !entryOnly) {
      if (declaration.type === AccessEntryType.STANDARD) {
        this.rows = GrantRows.of(stack, access);
      } else {
        writeNodeRow(this, access, declaration.type, this.principalArn);
      }
    }
  }

  public get resources(): IConstruct[] {
    return this.rows ? [this, this.rows] : [this];
  }

  public get hasEntry(): boolean {
    return this.access.writesEntries || this.merged.first.entryOnly === true;
  }

  public get entryArn(): string | undefined {
    return this.hasEntry ? Lazy.uncachedString({ produce: () => Token.asString(this.entry!.getAtt('AccessEntryArn')) }) : undefined;
  }

  public add(declaration: Declaration): void {
    const adopted = this.merged.adopt;
    this.merged.add(declaration);
    this.rows?.addRow(this.node.id, this.merged, this.principalArn, declaration);
    if (this.hasEntry) {
      this.updateEntry(adopted !== this.merged.adopt);
    }
    // In the assembly and not the template, where a renamed grant would count as a change.
    const declaredBy: DeclaredBy = { version: 1, construct: declaration.source.node.path, principalArn: this.principalArn };
    this.node.addMetadata(DECLARED_BY_METADATA, declaredBy);
  }

  private updateEntry(replace: boolean): void {
    if (!this.entry || replace) {
      this.node.tryRemoveChild('Resource');
      this.entry = createEntry(this, 'Resource', this.access, this.merged, this.principalArn);
    }
    // An adopted entry has the same logical id as a created one. So CloudFormation refuses a switch between the two,
    // where it would otherwise adopt the entry and then delete it in the clean-up.
    this.entry.overrideLogicalId(this.logicalId());
    for (const [key, value] of Object.entries(this.merged.tags)) {
      TagManager.of(this.entry)?.setTag(key, value, Number.MAX_SAFE_INTEGER);
    }
    if (this.rows && this.merged.isAdmin) {
      // The admins' group means nothing until the handler has bound it.
      this.entry.node.addDependency(this.rows);
    }
  }

  private logicalId(): string {
    const { entryId } = this.merged;
    if (entryId === undefined) {
      return this.node.id;
    }
    return GENERATED_ID.test(entryId)
      ? entryId
      : logicalIdFor(PREFIX, this.stack, this.access.settings.identity, { key: `id:${entryId}`, label: entryId });
  }
}
