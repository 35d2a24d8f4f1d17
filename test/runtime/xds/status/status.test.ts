import { gatewayStatus } from '../../../../src/runtime/xds/status/gateway';
import { gatewayClassStatus } from '../../../../src/runtime/xds/status/gateway-class';
import { routeStatus } from '../../../../src/runtime/xds/status/route';
import { gateway, gatewayClass, route, rule } from '../translation/objects';
import { World } from '../translation/world';

const [EARLIER, LATER] = [new Date('2026-01-01T00:00:00.123Z'), new Date('2026-02-02T00:00:00Z')];
const addresses = [{ type: 'Hostname', value: 'edge.example.com' }];
const brief = ({ conditions }: any) => conditions.slice(0, 2).map(({ type, status, reason }) => `${type}=${status} ${reason}`).join(', ');

describe('a Gateway', () => {
  const world = new World();
  world.put({ ...gateway(), metadata: { name: 'edge', generation: 2 } });
  const key = 'Gateway/default/edge';
  const unheard = { state: world.translator.gateways.get(key), acknowledgements: [] };
  const statusOf = (facts, status?: object, now = EARLIER) =>
    gatewayStatus({ ...world.translator.inputs.peek<any>(key), status }, { ...unheard, ...facts }, now);
  const accepted = { generation: 2, served: ['http'] };
  const problem = (reason: string) => ({ deployment: { addresses, problem: { reason, message: 'why' } }, acknowledgements: [accepted] });

  test.each([
    ['with no proxy', { deployment: { addresses } }, 'True Accepted', 'False Pending'],
    ['that a proxy has accepted', { deployment: { addresses }, acknowledgements: [accepted] }, 'True Accepted', 'True Programmed'],
    ['of a newer generation', { deployment: { addresses }, acknowledgements: [{ ...accepted, generation: 1 }] }, 'True Accepted', 'False Pending'],
    ['that one proxy rejects', { deployment: { addresses }, acknowledgements: [accepted, { ...accepted, error: 'no' }] }, 'True Accepted', 'False Invalid'],
    ['with no address', { deployment: { addresses: [] }, acknowledgements: [accepted] }, 'True Accepted', 'False AddressNotAssigned'],
    ['with no pods', problem('NoResources'), 'True Accepted', 'False NoResources'],
  ])('%s', (_name, facts, isAccepted, isProgrammed) => {
    const status = statusOf(facts);
    expect(brief(status)).toBe(`Accepted=${isAccepted}, Programmed=${isProgrammed}`);
    expect(statusOf(facts, status, LATER)).toEqual(status);
  });

  test.each([
    [{ deployment: { addresses }, acknowledgements: [accepted] }], [problem('NoResources')],
  ])('keeps its status under a new leader that has heard nothing yet (%#)', (facts) => {
    const status = statusOf(facts);
    expect(statusOf({}, status, LATER)).toEqual(status);
  });

  test("dates only the condition that changed, and keeps another controller's", () => {
    const before = statusOf({ deployment: { addresses } });
    const foreign = { type: 'example.com/Billed', status: 'True', reason: 'Billed', message: '', lastTransitionTime: 'then' };
    const facts = { deployment: { addresses }, acknowledgements: [accepted] };
    const after = statusOf(facts, { ...before, conditions: [foreign, ...before.conditions!] }, LATER);
    expect(after.conditions!.map(({ lastTransitionTime }) => lastTransitionTime)).toEqual(['2026-01-01T00:00:00Z', ...Array(2).fill('2026-02-02T00:00:00Z'), 'then']);
  });
});

test.each([
  ['v1.6.1', 'True SupportedVersion'], ['v1.60.0', 'False UnsupportedVersion'], [undefined, 'False UnsupportedVersion'],
])('a class is accepted with CRDs of %s', (version, supported) => {
  const status = gatewayClassStatus(gatewayClass(), undefined, { version }, EARLIER);
  expect(brief(status)).toBe(`Accepted=True Accepted, SupportedVersion=${supported}`);
  const names = status.supportedFeatures!.map(({ name }) => name);
  expect(names).toEqual([...new Set(names)].sort());
});

test("a route's status stays within the API's limits", () => {
  const world = new World();
  const backendRefs = Array.from({ length: 256 }, (_, index) => ({ name: `${index}`.padEnd(253, 'x'), port: 80 }));
  world.put(gateway(), route('web', [rule('/', 'a', { backendRefs })]));
  const key = 'HTTPRoute/default/web';
  const statusBeside = (count: number) => {
    const parents = Array.from({ length: count }, () => ({ controllerName: 'example.com/other' }));
    return routeStatus({ ...world.translator.inputs.peek<any>(key), status: { parents } }, world.translator.routes.get(key), EARLIER).parents!;
  };
  expect(statusBeside(0)[0].conditions[1].message.length).toBeLessThan(32_768);
  expect(statusBeside(32).map(({ controllerName }) => controllerName)).toEqual(Array(32).fill('example.com/other'));
});
