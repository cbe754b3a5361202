import { mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { sendSignal } from '../../src/system/signals.ts';
import { until } from './basics.ts';
import { findProgram, steadyPort } from './servers.ts';

/** By default an agent asks cloud metadata addresses, Consul and an update server. With this it needs only loopback. */
function agentConfig(dir: string, [http, rpc, serf]: number[], serverRpc: number) {
  return `data_dir = "${dir}"
bind_addr = "127.0.0.1"
disable_update_check = true
ports { http = ${http}  rpc = ${rpc}  serf = ${serf} }
advertise { http = "127.0.0.1"  rpc = "127.0.0.1"  serf = "127.0.0.1" }
consul { auto_advertise = false  server_auto_join = false  client_auto_join = false }
${rpc === serverRpc ? 'server { enabled = true  bootstrap_expect = 1 }' : ''}
client {
  enabled = true
  servers = ["127.0.0.1:${serverRpc}"]
  network_interface = "lo"
  cpu_total_compute = 16000
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,env_hetzner,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" { config { enabled = true } }
`;
}

export function descendantsOf(pid: number): number[] {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) =>
      readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').split(' ').filter(Boolean).map(Number),
    );
    return children.flatMap((child) => [child, ...descendantsOf(child)]);
  } catch {
    return [];
  }
}

/** A real cluster on loopback. Its first agent is the server and a client, and any others are clients. */
export async function startNomad({ clients = 1 } = {}) {
  const binary = findProgram('nomad', 'NOMAD_BIN');
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'lane-nomad-')));
  const ports: number[][] = [];
  while (ports.length < clients) ports.push([await steadyPort(), await steadyPort(), await steadyPort()]);
  const address = `http://127.0.0.1:${ports[0][0]}`;

  async function api(path: string, method = 'GET', body?: object) {
    const response = await fetch(`${address}/v1/${path}`, { method, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  const agents = ports.map((own, at) => {
    const [dataDir, config] = [join(dir, `agent-${at}`), join(dir, `agent-${at}.hcl`)];
    writeFileSync(config, agentConfig(dataDir, own, ports[0][1]));
    let child;
    const agent = {
      nodeId: '',
      get pid(): number {
        return child.pid;
      },
      async start() {
        const env = { PATH: process.env.PATH, HOME: dir };
        child = execa(binary, ['agent', '-config', config], {
          env,
          extendEnv: false,
          reject: false,
          all: true,
        });
        let ended = '';
        void child.then(({ all }) => (ended = `Nomad has exited:\n${all}`));
        await until(async () => {
          if (ended) throw new Error(ended);
          try {
            agent.nodeId = readFileSync(join(dataDir, 'client/client-id'), 'utf8');
            const { Status, Drivers } = await api(`node/${agent.nodeId}`);
            return Status === 'ready' && Drivers.raw_exec?.Healthy;
          } catch {
            return false;
          }
        });
      },
      /** As when its machine loses power, its jobs die with it. */
      async kill() {
        if (child.exitCode !== null || child.signalCode !== null) return;
        for (const pid of [child.pid, ...descendantsOf(child.pid)]) sendSignal(pid, 'SIGKILL');
        await child;
      },
      setEligible: (isEligible: boolean) =>
        api(`node/${agent.nodeId}/eligibility`, 'POST', {
          Eligibility: isEligible ? 'eligible' : 'ineligible',
        }),
    };
    return agent;
  });

  async function stop() {
    await Promise.all(agents.map((agent) => agent.kill()));
    // As root, Nomad mounts a file system for each job's secrets.
    const mounts = readFileSync('/proc/mounts', 'utf8')
      .split('\n')
      .map((line) => line.split(' ')[1]);
    for (const path of mounts.filter((each) => each?.startsWith(`${dir}/`)))
      await execa('umount', ['-l', path], { reject: false });
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
  }

  try {
    for (const agent of agents) await agent.start();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    address,
    dir,
    agents,
    api,
    stop,
    jobIds: async (): Promise<string[]> => (await api('jobs')).map(({ ID }) => ID),
  };
}

export type Nomad = Awaited<ReturnType<typeof startNomad>>;
