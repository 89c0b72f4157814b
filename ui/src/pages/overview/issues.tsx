// New issues and regressions. Each kind has room of its own, so that neither pushes the other out.
import { useRanged } from '../../api/hooks';
import type { ReplyOf } from '../../api/routes';
import { LinkButton } from '../../components/button';
import { Card } from '../../components/layout';
import { Empty, View } from '../../components/states';
import { Table } from '../../components/table';
import { plural } from '../../lib/format';
import { issueHref } from '../../lib/links';
import { href } from '../../lib/router';
import { COUNT_COLUMN, ISSUE_COLUMN } from '../issues/parts';
import { joined } from './joined';

const LISTED_OF_EACH = 4;

type IssuesReply = ReplyOf<'issues'>;

const leftOut = ({ issues, total }: IssuesReply) => total - issues.length;

function Listed({ fresh, regressed }: { fresh: IssuesReply; regressed: IssuesReply }) {
  const rows = [...regressed.issues, ...fresh.issues];
  if (rows.length === 0) return <Empty icon="check" title="No new issues in this range" />;
  return (
    <>
      <Table
        label="New issues"
        columns={[ISSUE_COLUMN, COUNT_COLUMN]}
        rows={rows}
        rowHref={({ id }) => issueHref(id)}
      />
      {leftOut(regressed) + leftOut(fresh) > 0 && (
        <div class="row overview-more">
          {leftOut(regressed) > 0 && (
            <a href={href('/issues', { state: 'regressed' })}>{plural(leftOut(regressed), 'more regression')}</a>
          )}
          {leftOut(fresh) > 0 && (
            <a href={href('/issues', { sort: '-first_seen' })}>{plural(leftOut(fresh), 'more new issue')}</a>
          )}
        </div>
      )}
    </>
  );
}

export function NewIssues() {
  const fresh = useRanged('issues', { state: 'open', new: true, include: 'new', limit: LISTED_OF_EACH });
  const regressed = useRanged('issues', { state: 'regressed', limit: LISTED_OF_EACH });
  return (
    <Card
      title="New issues"
      hint="and regressions"
      flush
      actions={
        <LinkButton variant="quiet" small href={href('/issues')}>
          All issues
        </LinkButton>
      }
    >
      <View of={joined(fresh, regressed)}>{([first, second]) => <Listed fresh={first} regressed={second} />}</View>
    </Card>
  );
}
