/** What a template would change in a stack, in the form of a change set. */
import { Scope, checkRules, evaluateProperties, holds } from './intrinsics';
import { Properties, Resource, replacingProperties, same } from './resource';
import { Stack } from './stack';
import { ResourceDefinition, Template, dependenciesOf, inOrder } from './template';
import { resourceType } from './types';
import { AwsError } from '../aws/service';

interface Detail {
  readonly Evaluation: 'Static' | 'Dynamic';
  readonly Target: { readonly Attribute: 'Properties'; readonly Name: string; readonly RequiresRecreation: 'Always' | 'Never' };
}

export interface ResourceChange {
  readonly Action: 'Add' | 'Import' | 'Modify' | 'Remove';
  readonly LogicalResourceId: string;
  readonly ResourceType: string;
  readonly Replacement?: 'True' | 'Conditional' | 'False';
  readonly PolicyAction?: 'ReplaceAndDelete' | 'ReplaceAndRetain';
  readonly Details?: Detail[];
}

export function changesTo(stack: Stack, template: Template, parameters: Record<string, string>, imports: object = {}): ResourceChange[] {
  const scope = stack.scope(template, parameters);
  checkRules(template, scope);
  const { resources } = stack.state;
  const wanted = Object.keys(template.Resources).filter((id) => holds(template.Resources[id].Condition, scope));
  const changes: ResourceChange[] = [];
  /** The resources whose ids and attributes are not known until the deployment. */
  const unknown = new Set<string>();
  for (const id of inOrder(wanted, (each) => dependenciesOf(template.Resources[each], template), () => 0)) {
    const definition = template.Resources[id];
    const old = resources.get(id);
    const added: ResourceChange = { Action: id in imports ? 'Import' : 'Add', LogicalResourceId: id, ResourceType: definition.Type };
    const change = old ? modification(old, definition, scope, unknown) : added;
    if (change) {
      changes.push(change);
    }
    if (change && change.Replacement !== 'False') {
      unknown.add(id);
    }
  }
  const removed = [...resources.values()].filter(({ logicalId }) => !wanted.includes(logicalId));
  return [...changes, ...removed.map(({ logicalId, type }) => ({ Action: 'Remove' as const, LogicalResourceId: logicalId, ResourceType: type }))];
}

function modification(old: Resource, definition: ResourceDefinition, scope: Scope, unknown: Set<string>): ResourceChange | undefined {
  const names = Object.keys({ ...old.properties, ...definition.Properties });
  const details = names.flatMap((name): Detail[] => {
    const known = valueNow({ [name]: definition.Properties?.[name] }, scope, unknown);
    if (known && same(known[name], old.properties[name])) {
      return [];
    }
    const replaces = replacingProperties(resourceType(old.type), old.properties, known ?? {}).some((path) => path.split('.')[0] === name);
    return [{
      Evaluation: known ? 'Static' : 'Dynamic',
      Target: { Attribute: 'Properties', Name: name, RequiresRecreation: replaces ? 'Always' : 'Never' },
    }];
  });
  if (details.length === 0 && !old.nested) {
    return undefined;
  }
  const change = { Action: 'Modify' as const, LogicalResourceId: old.logicalId, ResourceType: old.type, Details: details };
  const replacing = details.filter(({ Target }) => Target.RequiresRecreation === 'Always');
  if (replacing.length === 0) {
    return { ...change, Replacement: 'False' };
  }
  return {
    ...change,
    Replacement: replacing.some(({ Evaluation }) => Evaluation === 'Static') ? 'True' : 'Conditional',
    PolicyAction: definition.UpdateReplacePolicy === 'Retain' ? 'ReplaceAndRetain' : 'ReplaceAndDelete',
  };
}

/** The properties' values, unless they depend on something that the deployment has yet to make. */
function valueNow(properties: Properties, scope: Scope, unknown: Set<string>): Properties | undefined {
  if (dependenciesOf({ Type: '', Properties: properties }, scope.template).some((id) => unknown.has(id))) {
    return undefined;
  }
  try {
    return evaluateProperties(properties, scope);
  } catch (error) {
    if (error instanceof AwsError) {
      return undefined;
    }
    throw error;
  }
}
