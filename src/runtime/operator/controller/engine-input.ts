/** What the apply engine is told of a Component, for a pass and for a plan alike. */
import { Pass } from './pass';
import { inventoryOf } from './status';
import { ComponentSpec } from '../../../contract/component';
import { OPERATOR_NAME } from '../../../contract/operator';
import { ANNOTATIONS, ApplyEngine, ApplyInput, DeleteInput, groupKind } from '../../apply';
import { groupOf } from '../../kube';
import { RenderedObject } from '../generate';
import { PREDECESSORS, PROTECTING_FIELDS, asksToStay, releaseMarks } from '../helm/marks';
import { Connection } from '../identity/connections';
import { KeptRender } from '../release/kept-render';
import { Settings } from '../settings';

/** etcd takes an object of 1.5 MiB. The rest is for the other fields of the status. */
const MAX_COMPONENT_BYTES = 1_540_000;

export function engineFor(settings: Settings): ApplyEngine {
  return new ApplyEngine({ name: OPERATOR_NAME, ...settings.engine, predecessors: PREDECESSORS, ignoreFields: PROTECTING_FIELDS });
}

export function passInput({ owner, component, status, intervals, signal }: Pass, { client }: Connection, isChart: boolean): DeleteInput {
  const { additionalManagedTypes, adoptionPolicy, updatePolicy, deletePolicy, missingNamespacesPolicy } = component.spec;
  const policies = { adoptionPolicy, updatePolicy, deletePolicy, missingNamespacesPolicy, reapplyIntervalMs: intervals.reapplyMs };
  return { client, owner, inventory: inventoryOf(status), policies, additionalManagedTypes, keeps: (live) => asksToStay(live, isChart), signal };
}

export function applyInput(pass: Pass, target: Connection, render: KeptRender): Omit<ApplyInput, 'saveInventory'> {
  const { metadata, spec } = pass.component;
  const common = passInput(pass, target, render.isChart);
  // An inventory may list a file of crds/ from when the chart had it among its templates, or the operator took it for one.
  const crds = new Set(render.crds.map((ref) => `${groupKind(ref)} ${ref.name}`));
  return {
    ...common,
    ...render.isChart && releaseMarks(render.release),
    inventory: common.inventory.filter((item) => !crds.has(`${groupKind(item)} ${item.name}`)),
    namespace: render.release.namespace,
    objects: render.objects.map((object) => withIgnoredFields(object, spec.ignore ?? [], render.release.namespace)),
    revision: pass.status.processingDigest,
    maxInventoryBytes: MAX_COMPONENT_BYTES - Buffer.byteLength(JSON.stringify([metadata, spec])),
  };
}

function withIgnoredFields(object: RenderedObject, rules: NonNullable<ComponentSpec['ignore']>, releaseNamespace: string): RenderedObject {
  const { name, namespace, annotations } = object.metadata;
  const actual: Record<string, unknown> = { group: groupOf(object.apiVersion), kind: object.kind, name, namespace: namespace || releaseNamespace };
  const paths = rules
    .filter(({ target = {} }) => Object.entries(target).every(([field, wanted]) => actual[field] === wanted))
    .flatMap((rule) => rule.paths);
  if (paths.length === 0) {
    return object;
  }
  const all = [annotations?.[ANNOTATIONS.ignoreFields] ?? [], paths].flat().join();
  return { ...object, metadata: { ...object.metadata, annotations: { ...annotations, [ANNOTATIONS.ignoreFields]: all } } };
}
