import type { Init } from './values';
import { HeaderValueOptionSchema, HeaderValueOption_HeaderAppendAction as Action } from '../gen/envoy/config/core/v3/base_pb';
import type { Header, HeaderChanges, HeaderEdits } from '../model/types';

type Option = Init<typeof HeaderValueOptionSchema>;

interface HeaderFields {
  requestHeadersToAdd?: Option[];
  requestHeadersToRemove?: string[];
  responseHeadersToAdd?: Option[];
  responseHeadersToRemove?: string[];
}

/** The fields that a route and a weighted cluster have in common. */
export function headerFields({ requestHeaders, responseHeaders }: HeaderEdits): HeaderFields {
  return {
    ...requestHeaders && { requestHeadersToAdd: options(requestHeaders), requestHeadersToRemove: [...requestHeaders.remove] },
    ...responseHeaders && { responseHeadersToAdd: options(responseHeaders), responseHeadersToRemove: [...responseHeaders.remove] },
  };
}

function options({ set, add }: HeaderChanges): Option[] {
  // To Envoy, a single % opens a command that can read other headers and the proxy's environment.
  const option = ({ name, value }: Header, appendAction: Action): Option =>
    ({ header: { key: name, value: value.replaceAll('%', '%%') }, appendAction });
  return [
    ...set.map((header) => option(header, Action.OVERWRITE_IF_EXISTS_OR_ADD)),
    ...add.map((header) => option(header, Action.APPEND_IF_EXISTS_OR_ADD)),
  ];
}
