import { ApplyEngine } from '../../../src/runtime/apply';
import { ScriptedServer, answer } from '../kube/server';

test('a kind that discovery lacks is taken for gone only once the server is ready', async () => {
  const server = await new ScriptedServer().start();
  const inventory = [{ apiVersion: 'example.test/v1', kind: 'Widget', namespace: 'n', name: 'w', phase: 'Ready' as const }];
  const passWhenReadyzIs = (status) => {
    server.handler = (request, response) => answer(request.url === '/readyz' ? status : 404)(request, response);
    return new ApplyEngine({ name: 'test' }).delete({ client: server.client(), owner: 'test', inventory });
  };
  try {
    expect(await passWhenReadyzIs(500)).toMatchObject({ done: false, inventory, error: { reason: 'Unavailable' } });
    expect(await passWhenReadyzIs(200)).toMatchObject({ done: true, inventory: [] });
  } finally {
    server.stop();
  }
});
