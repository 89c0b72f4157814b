// The columns between a line's severity and its body. Each is a key of the filter language.
import { useState } from 'preact/hooks';
import { useRanged } from '../../api/hooks';
import type { KeysReply } from '../../api/types';
import { Button } from '../../components/button';
import { Checkbox, Input } from '../../components/form';
import { Popover } from '../../components/overlay';
import { View } from '../../components/states';
import { splitKeys } from '../../lib/filter';
import { param, setParams } from '../../lib/router';

const USUAL = 'service';
/** An empty parameter would mean the usual columns. */
const NONE = ',';
/** Always shown, or not a part of the line. */
const FIXED = ['severity', 'body', 'any', '@issue'];
const LISTED_MAX = 200;

export const chosenColumns = () => splitKeys(param('columns') || USUAL);

function toggleColumn(key: string) {
  const chosen = chosenColumns();
  const columns = (chosen.includes(key) ? chosen.filter((each) => each !== key) : [...chosen, key]).join(',');
  setParams({ columns: columns === USUAL ? null : columns || NONE }, { replace: true });
}

export const columnButton = (key: string) =>
  !FIXED.includes(key) && (
    <Button
      variant="quiet"
      small
      icon="columns"
      label={`${chosenColumns().includes(key) ? 'Hide' : 'Show'} the column ${key}`}
      onClick={() => toggleColumn(key)}
    />
  );

function ColumnList() {
  const keys = useRanged('logs/keys');
  const [search, setSearch] = useState('');
  // Those chosen come first, but do not move while the list is open.
  const [first] = useState(chosenColumns);
  const listed = (reply: KeysReply) =>
    [...new Set([...first, ...reply.keys.map(({ key }) => key)])]
      .filter((key) => !FIXED.includes(key) && key.toLowerCase().includes(search.toLowerCase()))
      .slice(0, LISTED_MAX);
  return (
    <div class="column-list">
      <Input label="Find a column" placeholder="Find a column" value={search} onChange={setSearch} />
      <View of={keys} empty={(reply) => listed(reply).length === 0 && 'No such key'}>
        {(reply) =>
          listed(reply).map((key) => (
            <Checkbox key={key} label={key} value={chosenColumns().includes(key)} onChange={() => toggleColumn(key)} />
          ))
        }
      </View>
    </div>
  );
}

export const ColumnPicker = () => (
  <Popover button={{ icon: 'columns', children: 'Columns' }}>{() => <ColumnList />}</Popover>
);
