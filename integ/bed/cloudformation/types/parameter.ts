import { generatedName, inOneStep } from '../resource';

export const parameter = inOneStep({
  createOnly: ['Name'],
  put(resource, context) {
    resource.physicalId ??= resource.properties.Name ?? generatedName(resource, context);
    resource.attributes = { Value: resource.properties.Value };
    context.aws.parameters.set(resource.physicalId!, resource.properties.Value);
  },
  remove: ({ physicalId }, { aws }) => aws.parameters.delete(physicalId!),
});
