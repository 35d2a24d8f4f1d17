import { isDeepStrictEqual } from 'node:util';
import {
  AssociateAccessPolicyCommand, CreateAccessEntryCommand, DeleteAccessEntryCommand, DescribeAccessEntryCommand, DisassociateAccessPolicyCommand,
  EKSClient, ListAssociatedAccessPoliciesCommand, TagResourceCommand, UntagResourceCommand, UpdateAccessEntryCommand,
} from '@aws-sdk/client-eks';
import { Context } from './resource';
import { EntryState, sameRights, unite, united } from '../../contract/entry-state';
import { ignoreMissing } from '../eks';
import { sleep } from '../kube';

/** A change takes some seconds to come into force, and nothing says when it has. */
const SETTLE_MS = 10_000;

export interface EntrySnapshot extends EntryState {
  readonly arn: string;
  readonly type: string;
}

/** One principal's access entry in EKS. Every call is safe to repeat. */
export class LiveEntry {
  private readonly id: { clusterName: string; principalArn: string };

  public constructor(private readonly context: Context, public readonly clusterName: string, public readonly principalArn: string) {
    this.id = { clusterName, principalArn };
  }

  /** Undefined means that there is no entry. */
  public async read(): Promise<EntrySnapshot | undefined> {
    // Policies before tags: an owner tags before it changes anything, so an entry without the tags had untouched policies.
    const policies: EntryState['policies'] = {};
    let nextToken: string | undefined;
    do {
      const page = await this.call((eks, o) => eks.send(new ListAssociatedAccessPoliciesCommand({ ...this.id, nextToken }), o)).catch(ignoreMissing);
      for (const { policyArn, accessScope } of page?.associatedAccessPolicies ?? []) {
        policies[policyArn!] = accessScope?.type === 'cluster' ? [] : united(accessScope?.namespaces ?? []);
      }
      nextToken = page?.nextToken;
    } while (nextToken);
    const { accessEntry: entry } = await this.call((eks, o) => eks.send(new DescribeAccessEntryCommand(this.id), o)).catch(ignoreMissing) ?? {};
    return entry && {
      arn: entry.accessEntryArn!,
      type: entry.type ?? 'STANDARD',
      username: entry.username,
      groups: united(entry.kubernetesGroups ?? []),
      policies,
      tags: { ...entry.tags },
    };
  }

  /** Creates the entry, without its policies. If someone else has just made one, that is returned. */
  public async create(type: string, { username, groups }: EntryState, tags: Record<string, string>): Promise<EntrySnapshot | undefined> {
    const identity = type === 'STANDARD' ? { username, kubernetesGroups: groups } : {};
    try {
      const { accessEntry } = await this.call((eks, o) => eks.send(new CreateAccessEntryCommand({ ...this.id, ...identity, type, tags }), o));
      return { arn: accessEntry!.accessEntryArn!, type, username: accessEntry!.username, groups, policies: {}, tags };
    } catch (cause) {
      if ((cause as Error).name === 'ResourceInUseException') {
        return this.read();
      }
      throw new Error(`An access entry cannot be created for ${this.principalArn}: ${(cause as Error).message} Check the ARN and its path`, { cause });
    }
  }

  public async delete(): Promise<void> {
    await this.call((eks, o) => eks.send(new DeleteAccessEntryCommand(this.id), o)).catch(ignoreMissing);
  }

  /** Adds before it takes away, so that whatever both states allow is allowed throughout. Tags are left alone. */
  public async changeRights(from: EntrySnapshot, to: EntryState): Promise<void> {
    // The username and groups of every other type are EKS's own.
    const target = from.type === 'STANDARD' ? to : { ...to, username: from.username, groups: from.groups };
    const both = { ...unite([from, target]), username: from.username };
    await this.write(from, both);
    if (!sameRights(from, both) && !sameRights(both, target)) {
      await sleep(Math.min(SETTLE_MS, this.context.propagationMs / 8), this.context.signal);
    }
    await this.write(both, target);
  }

  public async tag(resourceArn: string, tags: Record<string, string>): Promise<void> {
    if (Object.keys(tags).length > 0) {
      await this.call((eks, o) => eks.send(new TagResourceCommand({ resourceArn, tags }), o));
    }
  }

  public async untag(resourceArn: string, tagKeys: string[]): Promise<void> {
    if (tagKeys.length > 0) {
      await this.call((eks, o) => eks.send(new UntagResourceCommand({ resourceArn, tagKeys }), o));
    }
  }

  private async write(from: EntryState, { username, groups, policies }: EntryState): Promise<void> {
    if (username !== from.username || !isDeepStrictEqual(groups, from.groups)) {
      await this.call((eks, o) => eks.send(new UpdateAccessEntryCommand({ ...this.id, username, kubernetesGroups: groups }), o));
    }
    for (const [policyArn, namespaces] of Object.entries(policies).filter(([arn, scope]) => !isDeepStrictEqual(scope, from.policies[arn]))) {
      const accessScope = namespaces.length === 0 ? { type: 'cluster' as const } : { type: 'namespace' as const, namespaces };
      await this.call((eks, o) => eks.send(new AssociateAccessPolicyCommand({ ...this.id, policyArn, accessScope }), o)).catch((cause: Error) => {
        throw new Error(`${policyArn} cannot be given to ${this.principalArn}: ${cause.message}`, { cause });
      });
    }
    for (const policyArn of Object.keys(from.policies).filter((arn) => !(arn in policies))) {
      await this.call((eks, o) => eks.send(new DisassociateAccessPolicyCommand({ ...this.id, policyArn }), o)).catch(ignoreMissing);
    }
  }

  private call<T>(send: (eks: EKSClient, options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> {
    return this.context.retry(() => send(this.context.aws.eks, { abortSignal: this.context.signal }));
  }
}
