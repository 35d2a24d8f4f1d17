import { isDeepStrictEqual } from 'node:util';
import { Draft } from './draft';
import { Claim, RowRecord, AddedGroups, stackName } from './ownership';
import { Mapping, Row, rowInForce } from './read';
import { PrincipalArn, defaultUsername, parsePrincipalArn } from '../arn';
import { CLUSTER_ADMINS_GROUP } from '../resources';

/** What makes a node's row work, on any system. */
const NODE_GROUPS = ['system:bootstrappers', 'system:nodes', 'eks:kube-proxy-windows'];

/** One principal's rows, sorted into ours and other people's, and the rules by which they follow the claims on them. */
export class PrincipalRows {
  private readonly rows: Row[];
  private readonly additions = new Map<Row, AddedGroups>();
  private readonly own?: Row;

  /** @param staysAdmin whether the principal is an admin without a row, and must not become less by one of ours */
  public constructor(private readonly draft: Draft, private readonly record: RowRecord, private readonly staysAdmin: boolean) {
    this.rows = draft.rows(record.arn);
    for (const addition of record.loans ?? []) {
      const holders = this.rows.filter((row) => !this.additions.has(row) && row.groups.some((group) => addition.groups.includes(group)));
      const named = holders.filter((row) => row.username === addition.username);
      const inPlace = (row: Row) => row === this.rows[addition.at];
      const holder = named.find(inPlace) ?? named.at(-1) ?? holders.find(inPlace);
      if (holder) {
        this.additions.set(holder, addition);
      }
    }
    const { own } = record;
    if (own) {
      const rest = this.rows.filter((row) => !this.additions.has(row));
      const unwidened = rest.filter((row) => row.username === own.username && row.groups.every((group) => own.groups.includes(group)));
      this.own = unwidened.find((row) => row.groups.length === own.groups.length) ?? unwidened[0];
      if (!this.own && rest.length > 0) {
        // Someone has built on our row, so it is theirs now. We will take back our groups, except those that their nodes would need.
        const [row] = rest;
        const groups = own.groups.filter((group) => !(isNode(row) && NODE_GROUPS.includes(group)));
        this.additions.set(row, { at: this.rows.indexOf(row), username: row.username, groups });
      }
    }
  }

  /** Throws if the claim would take rights away. What a stack holds already it may claim again, or a rollback could fail. */
  public admit(claim: Claim): void {
    this.admitGroups(claim);
    this.admitUsername(claim);
  }

  /** Counts the admins' group as added by us wherever it is. Nobody else has a reason to write it, so the record must have lost it. */
  public reclaimAdminsGroup(): void {
    for (const row of this.rows.filter((each) => each !== this.own && each.groups.includes(CLUSTER_ADMINS_GROUP))) {
      const addition = this.additions.get(row) ?? { at: this.rows.indexOf(row), username: row.username, groups: [] };
      if (!this.staysAdmin) {
        this.additions.set(row, { ...addition, groups: [...addition.groups, CLUSTER_ADMINS_GROUP] });
      }
    }
  }

  /**
   * Drafts the changes that make the rows follow `claims`, and returns what we then hold.
   *
   * Without `mayAdd` no row or group is added, so that a Delete never brings back what someone has revoked by hand.
   */
  public follow(claims: Claim[], mayAdd: boolean): RowRecord {
    const { arn } = this.record;
    const groups = [...new Set(claims.flatMap((claim) => claim.groups))];
    const inForce = rowInForce(this.rows);
    const loans = this.rows.filter((row) => row !== this.own).flatMap((row) => {
      const wanted = !mayAdd || row === inForce ? groups : [];
      return this.addGroups(row, wanted, mayAdd) ?? [];
    });
    let own: Mapping | undefined;
    if (claims.length > 0 && (this.own || (mayAdd && !inForce))) {
      own = { username: usernameOf(arn, claims), groups: groups.filter((group) => mayAdd || this.own!.groups.includes(group)) };
    }
    if (own && this.staysAdmin && !isAdmin(own)) {
      own = undefined;
    }
    if (own && !this.own) {
      this.draft.addRow(arn, own);
    } else if (!own && this.own) {
      this.draft.removeRow(this.own);
    } else if (own && this.own && !isSame(own, this.own)) {
      this.draft.replaceRow(this.own, own);
    }
    return { arn, claims, own, loans: loans.length > 0 ? loans : undefined };
  }

  private admitGroups(claim: Claim): void {
    const { arn, claims } = this.record;
    const excused = claims.some((other) => (other.owner.stack === claim.owner.stack ? !isAdmin(other) : isAdmin(other)));
    if (this.staysAdmin && !isAdmin(claim) && !excused && rowInForce(this.rows) === this.own) {
      throw new Error(`${arn} is the adminRole, and a row would replace its rights as the cluster's creator and lock the handler out. `
        + 'Add AccessPolicy.clusterAdmin() to its grant, or remove the grant');
    }
  }

  private admitUsername({ owner, username }: Claim): void {
    const { arn, claims } = this.record;
    if (username === undefined || claims.some((claim) => claim.owner.stack === owner.stack && claim.username === username)) {
      return;
    }
    const refuse = (holder: string, fix: string): never => {
      const remedy = isNode({ username }) ? 'Give the nodes a role of their own' : `Leave out the username, ${fix}`;
      throw new Error(`${arn} cannot have the username '${username}' in aws-auth, because ${holder}, and rights may be bound to that. ${remedy}`);
    };
    const inForce = rowInForce(this.rows);
    if (inForce && inForce !== this.own) {
      if (inForce.username !== username) {
        refuse(`its row, ${inForce.key}[${inForce.index}], has the username '${inForce.username}'`, 'give the same one, or change that row first');
      }
      return;
    }
    const current = usernameOf(arn, claims);
    const rival = claims.find((claim) => claim.owner.stack !== owner.stack && (claim.username !== undefined || isNode({ username })));
    if (rival && current !== username) {
      refuse(`the stack ${stackName(rival.owner)} maps it as '${rival.username ?? current}'`, 'here or there, or give the same one');
    }
  }

  private addGroups(row: Row, wanted: string[], mayAdd: boolean): AddedGroups | undefined {
    const addition = this.additions.get(row);
    const added = row.groups.filter((group) => addition?.groups.includes(group));
    const add = mayAdd ? wanted.filter((group) => !row.groups.includes(group)) : [];
    const remove = added.filter((group) => !wanted.includes(group));
    const field = addition?.field || !this.draft.hasGroupsField(row) || undefined;
    if (add.length + remove.length > 0) {
      this.draft.regroup(row, add, remove, field === true);
    }
    const groups = [...added.filter((group) => wanted.includes(group)), ...add];
    return groups.length > 0 ? { at: this.rows.indexOf(row), username: row.username, groups, field } : undefined;
  }
}

/** The newest claim names the row, except that nodes keep their name for as long as any claim of theirs lasts. */
function usernameOf(arn: string, claims: Claim[]): string {
  const named = claims.filter((claim) => claim.username !== undefined);
  return (named.filter(isNode).at(-1) ?? named.at(-1))?.username ?? defaultUsername(parsePrincipalArn(arn) as PrincipalArn);
}

function isAdmin({ groups }: { groups: string[] }): boolean {
  return groups.includes(CLUSTER_ADMINS_GROUP) || groups.includes('system:masters');
}

function isNode({ username }: { username?: string }): boolean {
  return username?.startsWith('system:node:') ?? false;
}

function isSame(a: Mapping, b: Mapping): boolean {
  return a.username === b.username && isDeepStrictEqual(new Set(a.groups), new Set(b.groups));
}
