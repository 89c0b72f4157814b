// Panels for the metrics of OpenTelemetry's semantic conventions, under their present and their earlier names, and for
// those of Prometheus's node exporter. A key that a series lacks is left out of its label.
import type { Panel } from './panel';

/** The first of `names` that is present is shown. */
export type Recipe = Pick<Panel, 'agg' | 'by' | 'q' | 'display' | 'width'> & { title: string; names: string[] };

const panel = (title: string, names: string, by: string, rest: Partial<Recipe> = {}): Recipe => ({
  title,
  names: names.split(' '),
  by,
  ...rest,
});

const STACKED = { display: 'stacked' } as const;
const MAX = { agg: 'max' };
const BUSY = '-state:idle -cpu.mode:idle';
const DIRECTION = 'direction,network.io.direction,disk.io.direction';
const USED = '(state:used OR system.memory.state:used OR system.filesystem.state:used OR system.paging.state:used)';

export const SECTIONS: { title: string; recipes: Recipe[] }[] = [
  {
    title: 'Hosts',
    recipes: [
      panel('CPU by mode', 'system.cpu.utilization', 'state,cpu.mode,system.cpu.state', {
        q: `${BUSY} -system.cpu.state:idle`,
        ...STACKED,
      }),
      panel('CPU, where a core is 100%', 'system.cpu.time', 'host.name', { q: `${BUSY} -system.cpu.state:idle` }),
      panel('Load', 'system.cpu.load_average.1m', 'host.name'),
      panel('Memory used', 'system.memory.utilization system.memory.usage', 'host.name', { q: USED }),
      panel('Swap used', 'system.paging.usage', 'host.name', { q: USED }),
      panel('Disk space used', 'system.filesystem.usage', 'host.name,mountpoint,system.filesystem.mountpoint', {
        q: USED,
      }),
      panel('Disk fullness', 'system.filesystem.utilization', 'host.name,mountpoint,system.filesystem.mountpoint', {
        q: '-state:free -system.filesystem.state:free',
        ...MAX,
      }),
      panel('Disk traffic', 'system.disk.io', `host.name,${DIRECTION}`),
      panel('Network traffic', 'system.network.io', `host.name,${DIRECTION}`),
      panel('Network errors', 'system.network.errors', 'host.name'),
    ],
  },
  {
    title: 'Hosts, from the node exporter',
    recipes: [
      panel('CPU, where a core is 100%', 'node_cpu_seconds_total', 'instance', {
        q: '-mode:idle',
        agg: 'rate',
      }),
      panel('Load', 'node_load1', 'instance'),
      panel('Memory available', 'node_memory_MemAvailable_bytes', 'instance'),
      panel('Disk space available', 'node_filesystem_avail_bytes', 'instance,mountpoint'),
      panel('Network received', 'node_network_receive_bytes_total', 'instance', { agg: 'rate' }),
      panel('Network sent', 'node_network_transmit_bytes_total', 'instance', { agg: 'rate' }),
    ],
  },
  {
    title: 'Containers',
    recipes: [
      panel('Container CPU', 'container.cpu.time container.cpu.usage.total', 'container.name,k8s.container.name'),
      panel(
        'Container memory',
        'container.memory.usage container.memory.usage.total',
        'container.name,k8s.container.name',
      ),
      panel('Pod CPU', 'k8s.pod.cpu.time k8s.pod.cpu.usage', 'k8s.pod.name'),
      panel('Pod memory', 'k8s.pod.memory.working_set k8s.pod.memory.usage', 'k8s.pod.name'),
      panel('Restarts', 'k8s.container.restarts', 'k8s.pod.name', MAX),
    ],
  },
  {
    title: 'Processes',
    recipes: [
      panel(
        'Process CPU',
        'process.cpu.time process.cpu.utilization process_cpu_seconds_total',
        'service,process.executable.name',
      ),
      panel('Process memory', 'process.memory.usage process_resident_memory_bytes', 'service,process.executable.name'),
      panel('Threads', 'process.thread.count process.threads', 'service'),
      panel(
        'Open files',
        'process.open_file_descriptor.count process.unix.file_descriptor.count process.open_file_descriptors process_open_fds',
        'service',
      ),
    ],
  },
  {
    title: 'JVM',
    recipes: [
      panel('JVM memory', 'jvm.memory.used process.runtime.jvm.memory.usage', 'service,jvm.memory.type,type'),
      panel('JVM CPU', 'jvm.cpu.recent_utilization process.runtime.jvm.cpu.utilization', 'service'),
      panel('JVM collections, P95', 'jvm.gc.duration process.runtime.jvm.gc.duration', 'service'),
      panel('JVM threads', 'jvm.thread.count process.runtime.jvm.threads.count', 'service'),
    ],
  },
  {
    title: 'Node.js',
    recipes: [
      panel('Event loop delay, P99', 'nodejs.eventloop.delay.p99', 'service', MAX),
      panel('Event loop use', 'nodejs.eventloop.utilization', 'service'),
      panel('V8 heap', 'v8js.memory.heap.used', 'service', { agg: 'sum' }),
      panel('V8 collections, P95', 'v8js.gc.duration', 'service'),
    ],
  },
  {
    title: 'Go',
    recipes: [
      panel('Goroutines', 'go.goroutine.count process.runtime.go.goroutines go_goroutines', 'service'),
      panel('Go memory', 'go.memory.used process.runtime.go.mem.heap_alloc go_memstats_heap_alloc_bytes', 'service'),
      panel('Go allocation', 'go.memory.allocated', 'service'),
      panel('Go scheduling delay, P95', 'go.schedule.duration', 'service'),
    ],
  },
  {
    title: '.NET',
    recipes: [
      panel(
        '.NET memory',
        'dotnet.process.memory.working_set process.runtime.dotnet.gc.committed_memory.size',
        'service',
      ),
      panel('.NET collections', 'dotnet.gc.collections process.runtime.dotnet.gc.collections.count', 'service'),
      panel(
        'Thread pool queue',
        'dotnet.thread_pool.queue.length process.runtime.dotnet.thread_pool.queue.length',
        'service',
      ),
      panel('.NET exceptions', 'dotnet.exceptions process.runtime.dotnet.exceptions.count', 'service'),
    ],
  },
  {
    title: 'Python',
    recipes: [
      panel('Python memory', 'process.runtime.cpython.memory', 'service,type'),
      panel('Python CPU', 'process.runtime.cpython.cpu_time', 'service'),
      panel('Python collections', 'cpython.gc.collections process.runtime.cpython.gc_count', 'service'),
    ],
  },
  {
    title: 'HTTP and databases',
    recipes: [
      panel('HTTP requests served', 'http.server.request.duration http.server.duration', 'service', {
        agg: 'rate',
        ...STACKED,
      }),
      panel('HTTP server latency, P95', 'http.server.request.duration http.server.duration', 'service'),
      panel('HTTP client latency, P95', 'http.client.request.duration http.client.duration', 'service,server.address'),
      panel('Database latency, P95', 'db.client.operation.duration', 'service'),
      panel(
        'Database connections',
        'db.client.connection.count db.client.connections.usage',
        'service,db.client.connection.state,state',
      ),
    ],
  },
];

/** The sections that have a panel for any of `names`. */
export function sectionsFor(names: ReadonlySet<string>): { title: string; panels: Panel[] }[] {
  const present = ({ names: known, ...rest }: Recipe) =>
    known
      .filter((name) => names.has(name))
      .slice(0, 1)
      .map((metric) => ({ ...rest, metric }));
  return SECTIONS.map(({ title, recipes }) => ({ title, panels: recipes.flatMap(present) })).filter(
    ({ panels }) => panels.length > 0,
  );
}
