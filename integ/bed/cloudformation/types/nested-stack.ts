import { Context, Resource, ResourceType, generatedName } from '../resource';
import { readTemplate } from '../template';

/** Its steps are those of its own resources. It cleans up, and rolls back, when its parent does. */
export const nestedStack: ResourceType = {
  create(resource, context) {
    resource.nested = context.stack.nest(generatedName(resource, context));
    resource.physicalId = resource.nested.id;
    return apply(resource, context);
  },
  update: (resource, _, context) => context.run.phase === 'rollback' ? resource.nested!.rollBack(context.run) : apply(resource, context),
  delete: (resource, context) => resource.nested!.delete(context.run),
};

async function apply(resource: Resource, { aws, run }: Context): Promise<void> {
  const { TemplateURL, Parameters = {} } = resource.properties;
  const stack = resource.nested!;
  await stack.apply(readTemplate(aws.s3.source(new URL(TemplateURL).pathname.slice(1))), Parameters, run);
  resource.attributes = Object.fromEntries(Object.entries(stack.state.outputs).map(([name, value]) => [`Outputs.${name}`, value]));
}
