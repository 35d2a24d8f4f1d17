import { endpointsOf } from './backends';
import type { Inputs } from './inputs';
import { Multimap } from './multimap';
import type { Backend, Endpoint } from './types';
import type { Service } from '../api/core';

export interface LiveBackend {
  readonly backend: Backend;
  /** Replaced, never changed. */
  readonly endpoints: readonly Endpoint[];
}

interface Member<User> extends LiveBackend {
  endpoints: readonly Endpoint[];
  /** How many routes of each user refer to it. */
  readonly users: Map<User, number>;
}

/** The backends that are in use, each with its endpoints worked out once for all Gateways. */
export class BackendPool<User> {
  private readonly members = new Map<string, Member<User>>();
  private readonly byService = new Multimap<string, Member<User>>();

  /** `onChange` hears when a user gains or loses a backend, and when one of its backends has new endpoints. */
  constructor(private readonly inputs: Inputs, private readonly onChange: (user: User, name: string) => void) {}

  public get(user: User, name: string): LiveBackend | undefined {
    const member = this.members.get(name);
    return member?.users.has(user) ? member : undefined;
  }

  public acquire(user: User, backend: Backend): void {
    let member = this.members.get(backend.name);
    if (!member) {
      member = { backend, endpoints: this.endpoints(backend), users: new Map() };
      this.members.set(backend.name, member);
      this.byService.add(backend.service, member);
    }
    const count = member.users.get(user) ?? 0;
    member.users.set(user, count + 1);
    if (count === 0) {
      this.onChange(user, backend.name);
    }
  }

  public release(user: User, { name, service }: Backend): void {
    const member = this.members.get(name)!;
    const count = member.users.get(user)! - 1;
    if (count > 0) {
      member.users.set(user, count);
      return;
    }
    member.users.delete(user);
    if (member.users.size === 0) {
      this.members.delete(name);
      this.byService.delete(service, member);
    }
    this.onChange(user, name);
  }

  /** Call when a Service or its slices have changed. */
  public refresh(serviceKey: string): void {
    for (const member of this.byService.get(serviceKey)) {
      const [before, after] = [member.endpoints, this.endpoints(member.backend)];
      if (before.length !== after.length
        || before.some(({ address, port }, index) => address !== after[index].address || port !== after[index].port)) {
        member.endpoints = after;
        member.users.forEach((_count, user) => this.onChange(user, member.backend.name));
      }
    }
  }

  private endpoints(backend: Backend): Endpoint[] {
    return endpointsOf(backend, this.inputs.peek<Service>(backend.service), this.inputs.slices(backend.service));
  }
}
