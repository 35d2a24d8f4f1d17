import { isDeepStrictEqual } from 'node:util';
import { endpointsOf } from './backends';
import type { Inputs } from './inputs';
import { Multimap } from './multimap';
import type { Backend, Endpoint } from './types';
import type { Service } from '../api/core';

/** What the weights of a backend's endpoints add up to. */
const WEIGHT_SCALE = 1_000_000;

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
      for (const { service } of backend.sources) {
        this.byService.add(service, member);
      }
    }
    const count = member.users.get(user) ?? 0;
    member.users.set(user, count + 1);
    if (count === 0) {
      this.onChange(user, backend.name);
    }
  }

  public release(user: User, { name, sources }: Backend): void {
    const member = this.members.get(name)!;
    const count = member.users.get(user)! - 1;
    if (count > 0) {
      member.users.set(user, count);
      return;
    }
    member.users.delete(user);
    if (member.users.size === 0) {
      this.members.delete(name);
      sources.forEach(({ service }) => this.byService.delete(service, member));
    }
    this.onChange(user, name);
  }

  /** Call when a Service or its slices have changed. */
  public refresh(serviceKey: string): void {
    for (const member of this.byService.get(serviceKey)) {
      const after = this.endpoints(member.backend);
      if (!isDeepStrictEqual(member.endpoints, after)) {
        member.endpoints = after;
        member.users.forEach((_count, user) => this.onChange(user, member.backend.name));
      }
    }
  }

  private endpoints({ sources, udp }: Backend): Endpoint[] {
    const totalWeight = sources.reduce((sum, { weight = 1 }) => sum + weight, 0);
    return sources.flatMap((source) => {
      const found = endpointsOf(source, udp, this.inputs.peek<Service>(source.service), this.inputs.slices(source.service));
      if (source.weight === undefined) {
        return found;
      }
      const weight = Math.ceil(WEIGHT_SCALE * source.weight / totalWeight / found.length);
      return found.map((endpoint) => ({ ...endpoint, weight }));
    });
  }
}
