// The section of one test, and the table of them all.
/* global el, table, figure, percent, whole, counted, size, pathName, LOOKS, histogram,
   curves, bars, HeatMap */
/* exported TestSection, testsTable */
'use strict';

const MOST_WORST = 6, MOST_SEARCHED = 2000, MOST_COHORTS = 12;

function isSeenIn(finding, name) {
    return finding.severity === 'fault' && (finding.tests || []).includes(name);
}

function blameIn(cells, findings) {
    const own = findings.filter(finding => isSeenIn(finding, cells.map.name));
    return {
        parts: own.filter(({scope}) => scope === 'endpoint' || scope === 'host')
            .map(({endpoints, direction}) => ({ids: endpoints, direction})),
        tiles: own.filter(({scope}) => scope === 'link')
            .flatMap(({endpoints: [a, b], direction}) =>
                [cells.tileOf(a, b), ...direction === 'both' ? [cells.tileOf(b, a)] : []]),
    };
}

function reachOf(cohort, cohorts) {
    if (cohort.same_host)
        return 'within a host';
    const isAlone = cohorts.every(other => other.same_host || other.distance === cohort.distance);
    return isAlone ? 'between hosts' : `between hosts, at level ${cohort.distance}`;
}

class TestSection {
    constructor(cells, findings, id) {
        Object.assign(this, {cells, id, map: new HeatMap(cells, blameIn(cells, findings))});
        const {map} = cells;
        this.node = el('section', {class: 'test', id},
            el('h3', {}, map.name, el('span', {class: 'small'}, this.subtitle())),
            el('div', {class: 'beside'}, this.map.node,
                el('div', {class: 'side'}, this.map.detail,
                    el('div', {}, this.map.legend, this.map.caption, this.histogram()))),
            this.totals(), this.cohorts(), this.worstCells(), this.sweeps());
    }

    subtitle() {
        const {map, isChange} = this.cells;
        if (map.load)
            return `${map.unit}; under load, with the flows of a turn running together`;
        return `${map.unit}; each ${map.within ? 'endpoint' : 'cell'} beside ` +
            (isChange ? 'the earlier run' : 'its like');
    }

    histogram() {
        const {map, isChange} = this.cells;
        if (!map.histogram)
            return el('p', {}, 'No cell has a figure.');
        const change = ratio => `${ratio > 1 ? '+' : ''}${Math.round(100 * (ratio - 1))}%`;
        return isChange ? histogram(map.histogram, `change in ${map.unit}`, change) :
            histogram(map.histogram, map.unit, String);
    }

    cohorts() {
        const {cohorts = [], within, load} = this.cells.map;
        const rest = cohorts.length - MOST_COHORTS;
        const band = one => percent(this.cells.ratioOf(one.quiet) - 1);
        return [table([
            ['Path', one => pathName(one.transport, one.path)],
            ['Pairs', one => !within && reachOf(one, cohorts)],
            ['Cells', one => whole(one.cells), 'number'],
            ['Message', one => size(one.bytes), 'number'],
            ['Least', one => figure(one.least), 'number'],
            [load ? 'Typical' : 'Healthy', one => el('b', {}, figure(one.healthy)), 'number'],
            ['Most', one => figure(one.most), 'number'],
            ['Scatter', one => percent(one.scatter), 'number'],
            ['Coloured beyond', band, 'number'],
            ['', one => !one.judged && (load ? 'flows compete' : 'not judged')],
        ], cohorts.slice(0, MOST_COHORTS)),
        rest > 0 && el('p', {class: 'small'}, `And ${counted(rest, 'more path')}.`)];
    }

    worstCells() {
        const {cells} = this, isBad = (look, name) => look.failed || name === 'worse';
        // Many failures must not hide the slow cells.
        const searched = cells.worst(MOST_SEARCHED);
        const slow = searched.filter(({shade}) => shade.look === 'worse');
        const failed = searched.filter(({shade}) => LOOKS[shade.look].failed)
            .slice(0, Math.max(MOST_WORST / 2, MOST_WORST - slow.length));
        const worst = [...failed, ...slow].slice(0, MOST_WORST);
        return table([
            [`Worst of ${counted(cells.count(isBad), 'marked cell')}`, cell => el('button',
                {class: 'link', click: () => this.map.reveal(cell.tile)}, cells.nameOf(cell))],
            ['Before', cell => cells.isChange && figure(cell.reference), 'number'],
            [cells.map.unit, cell => figure(cell.value), 'number'],
            ['Result', ({shade, label, value, reference}) => LOOKS[shade.look].failed ?
                [el('b', {}, shade.look), label.detail && `: ${label.detail}`] :
                cells.relation(value / reference)],
        ], worst);
    }

    sweeps() {
        const {sweep = [], unit} = this.cells.map;
        const swept = sweep.filter(one => one.points.length)
            .map(one => ({...one, name: pathName(one.transport, one.class)}));
        const summary = table([
            ['Path', one => one.name],
            ['Swept pair', one => this.cells.nameOf(one)],
            [`Best ${unit}`, one => figure(one.plateau_value), 'number'],
            ['Half at', one => size(one.half_bytes), 'number'],
            ['Level from', one => size(one.plateau_bytes) || 'still rising', 'number'],
        ], swept);
        return summary && el('div', {class: 'chart-and-table'}, curves(swept, unit), summary);
    }

    totals() {
        const {endpoints, map: {load, unit}} = this.cells;
        if (!load || this.cells.isLatency)
            return null;
        const end = (word, id) => id >= 0 ? `, ${word} ${endpoints.name(id)}` : '';
        const turns = load.turns.map((turn, i) =>
            ({...turn, name: `${i + 1}${end('from', turn.src)}${end('to', turn.dst)}`}));
        const isLong = turns.length > MOST_WORST;
        const lowest = [...turns].sort((a, b) => (a.total || 0) - (b.total || 0));
        return el('div', {class: 'chart-and-table totals'},
            turns.length > 3 && bars(turns.map(({name, total}) => ({name, value: total})),
                'turn', `total ${unit}`),
            table([
                [isLong ? `Lowest of ${counted(turns.length, 'turn')}` : 'Turn', one => one.name],
                ['Flows', one => whole(one.flows), 'number'],
                [`Total ${unit}`, one => one.total >= 0 ? el('b', {}, figure(one.total)) :
                    `none: ${whole(one.measured)} measured`, 'number'],
            ], isLong ? lowest.slice(0, MOST_WORST) : turns),
            turns.length < load.count &&
                el('p', {class: 'small'}, `All ${whole(load.count)} turns are in run.json.`));
    }
}

function typicalOf(cells) {
    const {map, isChange} = cells;
    if (isChange)
        return map.histogram && cells.relation(cells.ratioOf(map.histogram.mean_loss));
    const totals = map.load ? map.load.turns.map(one => one.total).filter(total => total >= 0) : [];
    const figures = totals.length ? totals : map.cohorts.map(one => one.healthy);
    const ends = new Set([Math.min(...figures), Math.max(...figures)].map(end => figure(end)));
    return figures.length > 0 &&
        `${[...ends].join(' to ')} ${map.unit}${totals.length ? ' in total' : ''}`;
}

function testsTable(sections) {
    const tally = isWanted => ({cells}) => {
        const count = cells.count(isWanted);
        return count > 0 && whole(count);
    };
    const named = (...names) => tally((_, name) => names.includes(name));
    return table([
        ['Test', ({id, cells}) => el('a', {href: `#${id}`}, cells.map.name)],
        [sections.some(({cells}) => cells.isChange) ? 'Mean of all cells' : 'Figure',
            ({cells}) => typicalOf(cells)],
        ['Cells', tally(() => true), 'number'],
        ['Slower', named('worse'), 'number'],
        ['Faster', named('better'), 'number'],
        ['Failed', tally(look => look.failed), 'number'],
        ['No result', named('not_run', 'unsupported', 'unjoined', 'still_fails'), 'number'],
    ], sections);
}
