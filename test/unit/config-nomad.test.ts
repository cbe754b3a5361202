import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { privatePaths } from '../../src/config/private-paths.ts';
import { openRunningConfig } from '../../src/config/running.ts';
import { scratchDir } from '../support/basics.ts';

function fileWith(text: string) {
  const file = join(scratchDir(), 'merge-lane.yaml');
  writeFileSync(file, text);
  return file;
}
const withNomad = (nomad: string, top = 'workers: { listen: 7339 }') =>
  `${top}\nlanes:\n  app:\n    repo: ./origin.git\n    gate: { command: make, nomad: ${nomad} }\n`;
const ADDRESS = '{ address: "http://127.0.0.1:4646" }';

test('only the address of a cluster is required', () => {
  const { lanes, workers } = loadConfig(fileWith(withNomad(ADDRESS)), {});
  expect(workers).toEqual({ host: '127.0.0.1', port: 7339, allowRemote: false, url: null });
  expect(lanes[0].gates[0].settings).toMatchObject({
    nomad: {
      cluster: { address: 'http://127.0.0.1:4646/', namespace: 'default' },
      cpuMhz: 1000,
      memoryMib: 2048,
      datacenters: ['*'],
    },
  });
});

test.for([
  [withNomad(ADDRESS, ''), /gate.nomad: .*no listener/],
  [withNomad('{ cpu: 100 }'), /nomad.address: A value is missing/],
  [withNomad('{ address: "127.0.0.1:4646" }'), /not an http or https URL/],
  [withNomad('{ address: "http://me:hunter2@nomad" }'), /^(?!.*hunter2).*holds a user or a password/],
  [withNomad('{ address: "http://nomad", memory: 4096 }'), /memory: "4096" has no unit/],
  [withNomad('{ address: "http://nomad", memory: 4MiB }'), /too little for the worker/],
  [withNomad('{ address: "http://nomad", work_dir: ./cache }'), /not an absolute path/],
  [withNomad(ADDRESS, 'workers: { listen: "10.0.0.1:7339" }'), /beyond loopback/],
  [
    withNomad(ADDRESS, 'workers: { listen: "0.0.0.0:7339", allow_remote: true }'),
    /A node cannot reach the daemon at 0.0.0.0/,
  ],
  [
    withNomad(ADDRESS, 'workers: { listen: 7339 }\ndashboard: { listen: 7339 }'),
    /workers.listen: The dashboard listens there/,
  ],
  [
    withNomad(ADDRESS).replace('command: make', 'checks: [ci]'),
    /nomad: This applies only to a gate with `command`/,
  ],
] as const)('a wrong setting for Nomad is named: %#', ([text, message]) => {
  expect(() => loadConfig(fileWith(text), {})).toThrow(message);
});

test("`run` hides each gate's Nomad token", () => {
  const data = {
    lanes: {
      a: { gate: { nomad: { token_file: 'one' } } },
      b: { gates: { x: { nomad: { token_file: 'two' } } } },
    },
  };
  expect(privatePaths(data, { dir: '/etc', env: {} })).toEqual(
    expect.arrayContaining(['/etc/one', '/etc/two']),
  );
});

test('a reload goes by what a value means, and keeps the old values of the keys that need a restart', () => {
  const lane = 'lanes:\n  app: { repo: "https://github.com/acme/app", gate: make }\n';
  const file = fileWith(`retention: { logs: 1d }\n${lane}`);
  writeFileSync(join(file, '../secret'), 'a-secret');
  const config = openRunningConfig(file, {});
  writeFileSync(file, `k: 1\nretention: { logs: 24h }\n${lane.replace('make', '{ command: make }')}`);
  expect(config.reread()).toMatchObject({ changed: [], needsRestart: [] });

  writeFileSync(
    file,
    `k: 2\nretention: { logs: 1d }\nstate_dir: ./new\nwebhooks: { listen: 7338, secret_file: secret }\n${lane}`,
  );
  const reread = config.reread();
  expect(reread).toMatchObject({ changed: [['k']], needsRestart: [['state_dir'], ['webhooks']] });
  // With no listener yet, polls must stay frequent.
  expect(reread.settings).toEqual({ ...config.current, k: 2 });
  reread.commit();
  expect(config.reread()).toMatchObject({ changed: [], needsRestart: [['state_dir'], ['webhooks']] });
});
