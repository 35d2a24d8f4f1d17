/** How a proxy sheds load before it runs out of memory or connections. */
import type { ProxyParameters } from '../../../contract/proxy-parameters';

const TYPE = 'type.googleapis.com/envoy.extensions.resource_monitors';
const HEAP = 'envoy.resource_monitors.fixed_heap';
const DEFAULT_MAX_CONNECTIONS = 50_000;
/** For a pod with no limit, unless it requests more. */
const DEFAULT_HEAP_BYTES = 2 * 2 ** 30;
/** Code, stacks and the kernel's socket buffers count against the pod too. */
const HEAP_SHARE = 0.8;
const BINARY_UNITS = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60 };
const UNITS: Record<string, number> = { ...BINARY_UNITS, n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };

export function overloadManager({ resources, maxConnections = DEFAULT_MAX_CONNECTIONS }: ProxyParameters): object {
  const limit = bytesIn(resources?.limits?.memory);
  const heapBytes = limit > 0 ? limit * HEAP_SHARE : Math.max(DEFAULT_HEAP_BYTES, bytesIn(resources?.requests?.memory));
  const action = (name: string, trigger: object): object => ({ name: `envoy.overload_actions.${name}`, triggers: [{ name: HEAP, ...trigger }] });
  return {
    refresh_interval: '0.25s',
    resource_monitors: [
      {
        name: 'envoy.resource_monitors.global_downstream_max_connections',
        typed_config: { '@type': `${TYPE}.downstream_connections.v3.DownstreamConnectionsConfig`, 'max_active_downstream_connections': maxConnections },
      },
      {
        name: HEAP,
        typed_config: { '@type': `${TYPE}.fixed_heap.v3.FixedHeapConfig`, 'max_heap_size_bytes': Math.min(Math.ceil(heapBytes), Number.MAX_SAFE_INTEGER) },
      },
    ],
    // Streams that hold more than 1 MiB are tracked, so that the largest can be reset first.
    buffer_factory_config: { minimum_account_to_track_power_of_two: 20 },
    actions: [
      action('reset_high_memory_stream', { scaled: { scaling_threshold: 0.85, saturation_threshold: 0.95 } }),
      action('shrink_heap', { threshold: { value: 0.9 } }),
      action('disable_http_keepalive', { threshold: { value: 0.95 } }),
      action('stop_accepting_requests', { threshold: { value: 0.98 } }),
    ],
  };
}

function bytesIn(quantity: string | number = 0): number {
  const [, amount, unit] = /^(.*?)([A-Za-z]*)$/.exec(String(quantity))!;
  return Number(amount) * (UNITS[unit] ?? 1);
}
