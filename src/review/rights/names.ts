/** Finds the names in bindings that a username or a group stands for, through its templates and placeholders. */
import { mightEqual } from './request';
import { Access } from '../model/effective';

export interface NameMatch {
  /** `User/NAME` or `Group/NAME`. */
  readonly name: string;
  /** The name that the caller must give its session. */
  readonly session?: string;
  /** Whether a value that only a deployment knows decides it. */
  readonly uncertain?: boolean;
}

const TEMPLATES: Record<string, string> = {
  '{{SessionName}}': '[\\w+=,.-]{2,64}',
  '{{SessionNameRaw}}': '[\\w+=,.@-]{2,64}',
  '{{AccessKeyID}}': '\\w{16,128}',
  '{{EC2PrivateDNSName}}': '[a-z0-9.-]+',
};
const TEMPLATE = /(\{\{(?:SessionName|SessionNameRaw|AccessKeyID|EC2PrivateDNSName)\}\})/;

export class NameIndex {
  private readonly vague: string[];
  private sorted?: string[];

  constructor(private readonly names: ReadonlyMap<string, unknown>) {
    this.vague = [...names.keys()].filter(isVague);
  }

  public find(name: string): NameMatch[] {
    const isTemplate = name.includes('{{') && TEMPLATE.test(name);
    const found: NameMatch[] = isTemplate ? this.filled(name) : [];
    if (!isTemplate && this.names.has(name)) {
      found.push({ name });
    }
    if (isVague(name)) {
      const pattern = name.replace(new RegExp(TEMPLATE, 'g'), '${}');
      found.push(...this.startingWith(pattern.split('${')[0]).filter((other) => mightEqual(pattern, other)).map(uncertain));
    }
    for (const other of this.vague) {
      if (mightEqual(other, name) || (isTemplate && name.startsWith(other.split('${')[0]))) {
        found.push(uncertain(other));
      }
    }
    return found.length < 2 ? found : found.filter((match, index) => found.findIndex((other) => other.name === match.name) === index);
  }

  private filled(template: string): NameMatch[] {
    const parts = template.split(TEMPLATE);
    const candidates = this.startingWith(parts[0]);
    if (candidates.length === 0) {
      return [];
    }
    const seen = new Set<string>();
    const source = parts.map((part) => {
      if (!TEMPLATE.test(part)) {
        return part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
      }
      const group = part.slice(2, -2);
      return seen.size === seen.add(group).size ? `\\k<${group}>` : `(?<${group}>${TEMPLATES[part]})`;
    });
    const pattern = new RegExp(`^${source.join('')}$`);
    return candidates.flatMap((name) => {
      const groups = pattern.exec(name)?.groups;
      return groups ? [{ name, session: groups.SessionNameRaw ?? groups.SessionName }] : [];
    });
  }

  private startingWith(prefix: string): string[] {
    const sorted = this.sorted ??= [...this.names.keys()].sort();
    let [start, end] = [0, sorted.length];
    while (start < end) {
      const middle = Math.floor((start + end) / 2);
      [start, end] = sorted[middle] < prefix ? [middle + 1, end] : [start, middle];
    }
    while (sorted[end]?.startsWith(prefix)) {
      end++;
    }
    return sorted.slice(start, end);
  }
}

/**
 * The username and the groups with which a principal signs in.
 *
 * @param session fills the templates. Without it they stay, since a caller chooses the name of its session
 */
export function namesOf({ arn, username, groups, mechanism, origins }: Access, session?: string): string[] {
  const [, partition, , , account = '', resource = ''] = arn.split(':');
  const isRole = resource.startsWith('role/') || !arn.startsWith('arn:');
  const raw = isRole ? session : '';
  const fill = (text: string): string => {
    const known = text.includes('{{') ? text.replaceAll('{{AccountID}}', account) : text;
    return raw === undefined ? known : known.replaceAll('{{SessionName}}', raw.replaceAll('@', '-')).replaceAll('{{SessionNameRaw}}', raw);
  };
  const byDefault = resource.startsWith('role/') ? `arn:${partition}:sts::${account}:assumed-role/${resource.split('/').pop()}/{{SessionName}}` : arn;
  // Only our own handler writes the default into a row. Someone else's row without a username gives none.
  const isNameless = mechanism === 'aws-auth' && origins.every((row) => 'place' in row && !('username' in row && row.username));
  const user = username ?? (isNameless || !arn.startsWith('arn:') ? undefined : byDefault);
  return [...user === undefined ? [] : [`User/${fill(user)}`], ...groups.map((group) => `Group/${fill(group)}`)];
}

/** A placeholder for the name in an ARN is a generated name, which no other text equals. */
function isVague(name: string): boolean {
  return name.includes('${') && name.replace(/^(\w+\/arn:[^/]*)\/.*/s, '$1').includes('${');
}

function uncertain(name: string): NameMatch {
  return { name, uncertain: true };
}
