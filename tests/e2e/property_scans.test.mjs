// A short form of the property test, for the routes that scan blocks of columns. It is quick enough for every engine
// and sanitizer.
import { test } from 'node:test';
import { chooseSeed } from '../lib/random.mjs';
import { Server } from '../lib/server.mjs';
import { Driver } from '../property/driver.mjs';

const seed = chooseSeed();
const OF_BOTH_SIGNALS = ['groups', 'chart by', 'facets', 'values', 'compare', 'heatmap'].flatMap((route) => [`spans/${route}`, `logs/${route}`]);
const ROUTES = [...OF_BOTH_SIGNALS, 'spans by duration', 'services/map', 'endpoints/groups', 'endpoints/chart'];

test(`scans agree with the oracle (PINTAIL_SEED=${seed})`, async (t) => {
  const driver = new Driver(await Server.start(t), `${seed} scans`);
  try {
    await driver.sendVaried();
    await driver.sendBursts(1500);
    await driver.sendVaried();
    await driver.do('seal');
    await driver.sendVaried();
    await driver.askOf(ROUTES, 2);
  } catch (cause) {
    throw new Error(`PINTAIL_SEED=${seed}\n${driver.report}\n${cause.message}`, { cause });
  }
});
