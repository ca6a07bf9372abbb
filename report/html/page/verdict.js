// The verdict, the parts that it names, and what it rests on.
/* global el, table, facts, figure, signed, whole, counted, listed */
/* exported verdictSection, coverageSection */
'use strict';

const MOST_OPEN = 12, MOST_PARTS = 32;
const RESULT_MARKS = {pass: '✓', fail: '✕', incomplete: '!'};

function banner({result = 'incomplete', summary = ''}) {
    return el('div', {class: `banner ${result}`},
        el('strong', {}, `${RESULT_MARKS[result]} ${result}`),
        el('span', {}, summary.replace(/^\w+: /, '')));
}

function headingOf({kind, scope, direction, group}) {
    const way = scope !== 'link' && {tx: ', sending', rx: ', receiving'}[direction];
    return `${kind}: ${group || scope}${way || ''}`;
}

// A row for each device, however many faults name it. The ends of links come last.
function partsTable(faults) {
    const rows = new Map(), isLink = ({scope}) => scope === 'link';
    const namesSurvivors = ({kind, scope}) => kind === 'missing' && scope === 'host';
    for (const fault of [...faults.filter(one => !isLink(one)), ...faults.filter(isLink)])
        for (const part of (!namesSurvivors(fault) && fault.parts) || []) {
            const row = rows.get(part.id) || {...part, reasons: []};
            row.reasons.push(`${fault.number}: ${fault.kind}` +
                ({link: ', one end of the link', host: ', whole host'}[fault.scope] || '') +
                (fault.ambiguous ? ', not certain' : ''));
            rows.set(part.id, row);
        }
    const lines = (...texts) => texts.some(Boolean) && texts.map(text => el('div', {}, text));
    return rows.size > 0 && [el('h2', {}, 'Parts to check or replace'), table([
        ['Part', part => el('b', {}, `${part.host} ${part.device}`)],
        ['Fault', part => lines(...part.reasons.slice(0, 4))],
        ['Model', part => part.model],
        ['Serial, UUID', part => lines(part.serial, part.uuid), 'code'],
        ['PCI', part => part.pci, 'code'],
        ['Port', part => lines(part.nic, part.nic_pci, part.switch_port), 'code'],
    ], [...rows.values()].slice(0, MOST_PARTS)),
    rows.size > MOST_PARTS && el('p', {class: 'small'},
        `And ${whole(rows.size - MOST_PARTS)} more, which the faults below name.`)];
}

function findingCard(finding, sections) {
    const isFault = finding.severity === 'fault';
    const link = name => {
        const section = sections.find(one => one.cells.map.name === name);
        return section ? el('a', {href: `#${section.id}`}, name) : name;
    };
    const seen = (finding.tests || []).map((name, i) => [i > 0 && ', ', link(name)]);
    return el('article', {class: isFault ? 'fault' : 'note'},
        el('h3', {}, isFault ? `Fault ${finding.number}` : 'Note',
            el('span', {class: 'small'}, headingOf(finding))),
        el('p', {}, finding.message),
        facts([['What differs', (finding.differences || []).join('; ')],
            ['Seen in', seen.length && seen], ['Next', finding.next]]));
}

// The first few are open, and the rest folded away.
function folded(nodes, noun) {
    const rest = nodes.slice(MOST_OPEN);
    return [nodes.slice(0, MOST_OPEN), rest.length > 0 &&
        el('details', {}, el('summary', {}, counted(rest.length, `more ${noun}`)), rest)];
}

function changesOf({differences = [], devices = {}}) {
    const changes = [['Settings', differences], ...Object.entries(devices).map(
        ([what, names]) => [`Devices ${what}`, names])].filter(([, texts]) => texts.length);
    return changes.length > 0 && [el('h2', {}, 'What differs between the runs'), facts(changes.map(
        ([title, texts]) => [title, folded(texts.map(text => el('div', {}, text)), 'line')]))];
}

function verdictSection({verdict, notes}, sections) {
    const {findings = [], hosts, coverage} = verdict;
    const faults = findings.filter(finding => finding.severity === 'fault')
        .map((fault, i) => ({...fault, number: i + 1}));
    const remarks = [
        ...findings.filter(finding => finding.severity !== 'fault')
            .map(finding => findingCard(finding, sections)),
        ...notes.map(note => el('article', {class: 'note'}, el('p', {}, note)))];
    return el('section', {class: 'verdict'}, banner(verdict),
        hosts && coverage && faults.length > 0 && facts([
            ['Hosts to drain', el('b', {}, listed(hosts.drain) || 'none')],
            ['Good together', `${whole(hosts.good.length)} of ${counted(coverage.hosts, 'host')}`],
        ]),
        partsTable(faults),
        faults.length > 0 && el('h2', {}, 'Faults'),
        folded(faults.map(fault => findingCard(fault, sections)), 'fault'),
        changesOf(verdict),
        remarks.length > 0 && el('h2', {}, 'Notes'), folded(remarks, 'note'));
}

function coverageSection({coverage = {}, expectations = []}) {
    return [
        facts([
            ['Covered', coverage.pairs > 0 &&
                `${whole(coverage.pairs_measured)} of ${counted(coverage.pairs, 'ordered pair')}`],
            ...(coverage.not_judged || []).map(({what, why}) => ['Not judged', `${what}: ${why}`]),
        ]),
        table([
            ['Compared', one => one.test],
            ['Path', one => one.path],
            ['Cells', one => whole(one.cells), 'number'],
            ['Typical cell before', one => figure(one.before), 'number'],
            ['After', one => `${figure(one.after)} ${one.unit}`, 'number'],
            ['Change', one => signed(one.change), 'number'],
            ['', one => one.judged === false && 'not judged'],
        ], (coverage.classes || []).filter(one => 'change' in one)),
        table([
            ['Expected in', one => one.test],
            ['Path', one => one.path],
            ['Median', one => `${figure(one.measured)} ${one.unit}`, 'number'],
            ['Expected', one => figure(one.expected), 'number'],
            ['Floor', one => figure(one.floor), 'number'],
            ['Basis', one => one.basis],
        ], expectations)];
}
