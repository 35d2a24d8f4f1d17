import { HttpFilter, ON, Packed } from './filter';
import { BrotliSchema } from '../../gen/envoy/extensions/compression/brotli/compressor/v3/brotli_pb';
import { GzipSchema } from '../../gen/envoy/extensions/compression/gzip/compressor/v3/gzip_pb';
import { CompressorSchema } from '../../gen/envoy/extensions/filters/http/compressor/v3/compressor_pb';
import { pack } from '../values';

export const COMPRESSION_FILTERS = [compressor('Gzip', pack(GzipSchema, {})), compressor('Brotli', pack(BrotliSchema, {}))];

function compressor(algorithm: 'Gzip' | 'Brotli', typedConfig: Packed): HttpFilter {
  const name = algorithm.toLowerCase();
  return {
    name,
    define: () => pack(CompressorSchema, { compressorLibrary: { name, typedConfig } }),
    configure: ({ policies }) => policies.some(({ compression }) => compression?.algorithms.includes(algorithm)) ? ON : undefined,
  };
}
