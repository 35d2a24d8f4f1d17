import { Aspects, CfnResource, IAspect, Lazy, Stack, Tag, TagManager, Token } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { CustomPolicies } from './custom-policies';
import { Declaration } from './declaration';
import { createEntry } from './entry';
import { MergedAccess } from './merge';
import { GrantRows, writeNodeRow } from './rows';
import { ClusterHandle } from '../../cluster/handle';
import { ClusterHandler } from '../../handler/handler';
import { warn } from '../../private/diagnostics';
import { StableName, logicalIdFor } from '../../private/logical-ids';
import { ENTRY_ID_PREFIX, GENERATED_ENTRY_ID, noteDeclaredBy } from '../../private/own-entries';
import { AccessEntryType } from '../grant-options';

/** After users' mutating aspects, so that what is said of one grant wins over what is said of its stack. */
const FORWARDING_PRIORITY = 900;

/** One principal's access in one stack. This is the seam: it alone decides between an entry, a row, or both. */
export class Binding extends Construct {
  public readonly merged = new MergedAccess();
  public readonly principalArn: string;
  public entry?: CfnResource;
  private rows?: GrantRows;
  private readonly grants: IConstruct[] = [];

  constructor(public readonly stack: Stack, public readonly handle: ClusterHandle, declaration: Declaration) {
    const { principal, entryId, permissionSet } = declaration;
    super(stack, logicalIdFor(ENTRY_ID_PREFIX, stack, handle.state.name, principal.identity ?? byEntryId(entryId!)));
    this.principalArn = permissionSet
      ? ClusterHandler.of(this, handle.cluster).permissionSetRoleArn(this, 'Role', permissionSet)
      : Lazy.uncachedString({ produce: () => this.merged.arn });
    if (handle.writesRows) {
      if (declaration.type === AccessEntryType.STANDARD) {
        this.rows = GrantRows.of(stack, handle);
      } else {
        writeNodeRow(this, handle, declaration.type, this.principalArn);
      }
    }
  }

  public get resources(): IConstruct[] {
    return this.rows ? [this, this.rows] : [this];
  }

  public get hasEntry(): boolean {
    return this.handle.writesEntries;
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
    if (declaration.customPolicies.length > 0) {
      this.addCustomPolicies(declaration);
    }
    noteDeclaredBy(this, declaration.source, this.principalArn);
  }

  /** Makes a grant behave as if the entry were its own child: for `defaultChild`, and for aspects such as `Tags.of(grant)`. */
  public standIn(grant: IConstruct): void {
    if (this.grants.length === 0) {
      const visit = (node: IConstruct): void => {
        if (node === (this.entry ?? this)) {
          this.grants.forEach((each) => this.forwardAspects(each));
        }
      };
      Aspects.of(this).add({ visit }, { priority: FORWARDING_PRIORITY });
    }
    this.grants.push(grant);
    grant.node.defaultChild = this.entry;
  }

  /** A group has its rights before anyone is in it. The objects of a later stack cannot be waited for. */
  private addCustomPolicies({ source, customPolicies }: Declaration): void {
    const objects = CustomPolicies.of(source, this.handle);
    customPolicies.forEach((policy) => objects.add(source, policy));
    if (Stack.of(objects) === this.stack) {
      this.resources.forEach(({ node }) => node.addDependency(objects));
    }
  }

  private forwardAspects(grant: IConstruct): void {
    const aspects = [...Aspects.of(grant).applied].sort((a, b) => a.priority - b.priority).map(({ aspect }) => aspect);
    for (const aspect of aspects) {
      const obstacle = this.obstacleTo(aspect);
      if (obstacle) {
        warn(grant, 'aspectHasNoEffect', `Tags, RemovalPolicies and other aspects of this grant have no effect: ${obstacle}.`);
      } else {
        aspect.visit(this.entry!);
      }
    }
  }

  private obstacleTo(aspect: IAspect): string | undefined {
    if (!this.entry) {
      return "it is an aws-auth row, which shares one resource with the stack's other rows. Enable access entries first";
    }
    if (this.merged.adopt) {
      return "its entry is adopted, so CloudFormation does not manage it. Use the grant's tags and removalPolicy";
    }
    if (aspect instanceof Tag && this.merged.first.type !== AccessEntryType.STANDARD) {
      return "a node's entry takes only the grant's own tags. Use those";
    }
    return undefined;
  }

  private updateEntry(replace: boolean): void {
    if (!this.entry || replace) {
      this.node.tryRemoveChild('Resource');
      this.entry = createEntry(this, 'Resource', this.handle, this.merged, this.principalArn);
    }
    // An adopted entry has the same logical id as a created one. So CloudFormation refuses a switch between the two,
    // where it would otherwise adopt the entry and then delete it in the clean-up.
    this.entry.overrideLogicalId(this.logicalId());
    for (const [key, value] of Object.entries(this.merged.tags)) {
      TagManager.of(this.entry)?.setTag(key, value, Number.MAX_SAFE_INTEGER);
    }
    if (this.merged.adopt && this.merged.onRemoval) {
      this.entry.node.addDependency(...ClusterHandler.of(this, this.handle.cluster).ownership(this, this.merged.first.type, this.principalArn));
    } else if (this.merged.removalPolicy !== undefined) {
      this.entry.applyRemovalPolicy(this.merged.removalPolicy);
    }
    for (const grant of this.grants) {
      grant.node.defaultChild = this.entry;
    }
    if (this.rows && this.merged.isAdmin) {
      // The admins' group means nothing until the handler has bound it.
      this.entry.node.addDependency(this.rows);
    }
  }

  private logicalId(): string {
    const { entryId, kept } = this.merged;
    if (kept) {
      return kept.logicalId;
    }
    if (entryId === undefined) {
      return this.node.id;
    }
    return GENERATED_ENTRY_ID.test(entryId)
      ? entryId
      : logicalIdFor(ENTRY_ID_PREFIX, this.stack, this.handle.state.name, byEntryId(entryId));
  }
}

function byEntryId(entryId: string): StableName {
  return { key: `id:${entryId}`, label: entryId };
}
