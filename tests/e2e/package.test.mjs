// The tarball of `make package`, unpacked somewhere else by an ordinary user.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { request } from '../lib/http.mjs';
import { encode, SIGNALS } from '../lib/otlp.mjs';
import { Child, defer, isSanitized, program, run, tempDir, until } from '../lib/process.mjs';
import { sample } from '../lib/samples.mjs';

const NOBODY = 65534;
const ON_EVERY_SYSTEM = /\/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so[.\d]*)$/;

const skip =
  (isSanitized(program('pintail')) && 'only a release is packaged') || (!fs.existsSync('/var/lib/dpkg') && 'packages are made on Debian');

/** The arguments of Child or run, with an empty environment and without root's rights. */
function plainly(...command) {
  const unprivileged = process.getuid() === 0 ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'] : [];
  const [file, ...args] = [...unprivileged, 'env', '-i', ...command];
  return [file, args, { cwd: '/' }];
}

async function output(...command) {
  const { code, stdout, stderr } = await run(...command);
  assert.equal(code, 0, stderr);
  return stdout;
}

test('the tarball', { skip }, async (t) => {
  const dir = fs.realpathSync(tempDir(t));
  fs.chmodSync(dir, 0o777);
  const builder = fileURLToPath(new URL('../../packaging/build', import.meta.url));
  const tarball = (await output(builder, [program('.'), dir, 'tarball'], { env: { GZIP_LEVEL: '1' } })).trim();
  await output(...plainly('tar', '-C', dir, '-xzf', tarball));
  const root = path.join(dir, 'moved to here');
  fs.renameSync(tarball.replace(/\.tar\.gz$/, ''), root);
  const pintail = path.join(dir, 'pintail');
  fs.symlinkSync(path.join(root, 'bin/pintail'), pintail);

  const flags = ['--data', path.join(dir, 'data'), '--listen', '127.0.0.1:0', '--grpc-listen', 'off', '--retention', 'off'];
  const server = new Child(...plainly(pintail, 'serve', ...flags));
  defer(t, () => server.ended || (server.process.kill('SIGKILL') && server.done));
  const [url] = await until('the server', () => {
    assert.ok(!server.ended, server.log);
    return /http:\/\/\S+(?=\n)/.exec(server.stdout);
  });
  const { pid } = server.process;

  await t.test('takes OTLP, and answers SQL about it', async () => {
    for (const signal of Object.keys(SIGNALS)) {
      const options = { method: 'POST', headers: { 'content-type': 'application/x-protobuf' }, body: encode(signal, sample(signal)) };
      assert.equal((await request(`${url}/v1/${signal}`, options)).status, 200);
    }
    server.process.kill('SIGUSR1');
    await until('the seal', async () => (await request(`${url}/api/health/deep`)).json.unsealed_rows === 0);
    const sql = 'SELECT s.name, body, value FROM spans s, logs, metrics';
    assert.equal(await output(...plainly(pintail, 'sql', '--url', url, '--format', 'csv', sql)), 'name,body,value\nwork,hello,1\n');
  });
  await t.test('serves the dashboard', async () => {
    const page = await request(`${url}/`, { headers: { accept: 'text/html' } });
    assert.match(page.headers['content-type'], /^text\/html/);
    const [, script] = /<script[^>]* src="([^"]+)"/.exec(page.body);
    const { status, headers } = await request(new URL(script, url));
    assert.deepEqual([status, headers['content-type'].split(';')[0]], [200, 'text/javascript']);
  });
  await t.test('runs without root, on its own libraries', () => {
    assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/status`, 'utf8'), /^Uid:\s+0\s/m);
    const loaded = new Set(fs.readFileSync(`/proc/${pid}/maps`, 'utf8').match(/\/.*\.so[.\d]*$/gm));
    assert.ok(loaded.has(path.join(root, 'lib/pintail/libduckdb.so')));
    assert.deepEqual([...loaded].filter((file) => !file.startsWith(root) && !ON_EVERY_SYSTEM.test(file)), []);
  });
  await t.test('has the licence of all that it carries', () => {
    const read = (name) => fs.readFileSync(path.join(root, 'share/doc/pintail/licences', name), 'utf8');
    const packageOf = { 'libduckdb.so': 'duckdb', ...Object.fromEntries(read('SOURCES').split('\n').map((line) => line.split('\t'))) };
    const names = [...fs.readdirSync(path.join(root, 'lib/pintail')).map((library) => packageOf[library]), 'preact', 're2', 'uplot', 'xxhash'];
    for (const name of names) assert.match(read(name), /copyright/i, name);
  });
  await t.test('and of the libraries inside DuckDB', async () => {
    // DuckDB gives each a namespace or a prefix of its own.
    const symbols = await output('sh', ['-c', 'nm -DC --defined-only "$0" | grep -oE "\\b(duckdb_[a-z0-9_]+::|duckdb_je_|icu_[0-9]+::)" | sort -u', path.join(root, 'lib/pintail/libduckdb.so')]);
    const libraries = symbols.trim().split('\n').map((symbol) => symbol.replace(/^duckdb_|_\d+::$|::$|_$/g, ''));
    const fileOf = { apache: 'thrift', hll: 'hyperloglog', je: 'jemalloc', libpgquery: 'libpg_query', moodycamel: 'concurrentqueue', nanoarrow: 'adbc', skiplistlib: 'skiplist' };
    assert.ok(libraries.length > 20, symbols);
    for (const library of libraries) {
      const terms = fs.readFileSync(path.join(root, 'share/doc/pintail/licences/in-duckdb', fileOf[library] ?? library), 'utf8');
      assert.match(terms, /permission (is|to)|redistribution and use|Apache|Boost Software License/i, library);
    }
  });
  await t.test('has its other programs', async () => {
    for (const name of ['pintail-bench', 'pintail-records']) assert.match(await output(...plainly(path.join(root, 'bin', name), '--help')), /Usage/);
  });
  await t.test('stops cleanly', async () => {
    server.process.kill('SIGTERM');
    assert.equal((await server.wait()).code, 0, server.log);
  });
});
