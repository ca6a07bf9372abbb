// The section of one test, and the table of them all.
/* global el, table, facts, figure, percent, whole, counted, size, pathName, LOOKS, histogram,
   curves, HeatMap */
/* exported TestSection, testsTable */
'use strict';

const MOST_WORST = 6, MOST_COHORTS = 12;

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
                    el('div', {}, this.map.legend, this.map.caption), this.histogram())),
            this.cohorts(), this.worstCells(), this.sweeps(), this.load());
    }

    subtitle() {
        const {map, isChange} = this.cells;
        return `${map.unit}; each ${map.within ? 'endpoint' : 'cell'} beside ` +
            (isChange ? 'the earlier run' : 'the healthy figure of its like');
    }

    histogram() {
        const {map, isChange} = this.cells;
        if (!map.histogram)
            return el('p', {}, 'No cell has a figure.');
        return isChange ? histogram(map.histogram, `change in ${map.unit}, %`, x => 100 * (x - 1)) :
            histogram(map.histogram, map.unit, x => x);
    }

    cohorts() {
        const {cohorts = [], within} = this.cells.map, rest = cohorts.length - MOST_COHORTS;
        return [table([
            ['Path', one => pathName(one.transport, one.path)],
            ['Pairs', one => !within && reachOf(one, cohorts)],
            ['Cells', one => whole(one.cells), 'number'],
            ['Message', one => size(one.bytes), 'number'],
            ['Least', one => figure(one.least), 'number'],
            ['Healthy', one => el('b', {}, figure(one.healthy)), 'number'],
            ['Most', one => figure(one.most), 'number'],
            ['Scatter', one => percent(one.scatter), 'number'],
            ['Coloured beyond', one => percent(Math.abs(this.cells.ratioOf(one.quiet) - 1)), 'number'],
            ['', one => !one.judged && 'not judged'],
        ], cohorts.slice(0, MOST_COHORTS)),
        rest > 0 && el('p', {class: 'small'}, `And ${counted(rest, 'more path')}.`)];
    }

    worstCells() {
        const {cells} = this, isBad = (look, name) => look.failed || name === 'worse';
        const worst = cells.worst(MOST_WORST).filter(({shade}) => isBad(LOOKS[shade.look], shade.look));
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
        const {map: {parameters = {}, unit}} = this.cells;
        const swept = (parameters.sweep || []).filter(one => one.points.length)
            .map(one => ({...one, name: pathName(one.transport, one.class)}));
        return swept.length > 0 && el('div', {class: 'sweep'}, curves(swept, unit), table([
            ['Path', one => one.name],
            ['Swept pair', one => this.cells.nameOf(one)],
            [`Best ${unit}`, one => figure(one.plateau_value), 'number'],
            ['Half at', one => size(one.half_bytes), 'number'],
            ['Level from', one => size(one.plateau_bytes) || 'still rising', 'number'],
        ], swept));
    }

    load() {
        return facts([]);
    }
}

function typicalOf(cells) {
    const {map, isChange} = cells;
    if (isChange)
        return map.histogram && cells.relation(cells.ratioOf(map.histogram.mean_loss));
    const figures = map.cohorts.map(one => one.healthy);
    const ends = new Set([Math.min(...figures), Math.max(...figures)].map(end => figure(end)));
    return figures.length > 0 && `${[...ends].join(' to ')} ${map.unit}`;
}

function testsTable(sections) {
    const tally = isWanted => ({cells}) => {
        const count = cells.count(isWanted);
        return count > 0 && whole(count);
    };
    const named = (...names) => tally((_, name) => names.includes(name));
    return table([
        ['Test', ({id, cells}) => el('a', {href: `#${id}`}, cells.map.name)],
        [sections.some(({cells}) => cells.isChange) ? 'On average' : 'Healthy figure',
            ({cells}) => typicalOf(cells)],
        ['Cells', tally(() => true), 'number'],
        ['Slower', named('worse'), 'number'],
        ['Faster', named('better'), 'number'],
        ['Failed', tally(look => look.failed), 'number'],
        ['No result', named('not_run', 'unsupported', 'unjoined', 'still_fails'), 'number'],
    ], sections);
}
