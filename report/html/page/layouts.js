// Several runs side by side.
/* global el, table, figure, percent, whole, dated */
/* exported layoutsReport */
'use strict';

function layoutFigure({values, unit, best, lead, pairs = []}, index) {
    const value = values[index], share = value / Math.max(...values) || 0;
    return [
        el(index === best ? 'b' : 'span', {},
            value === null ? 'no figure' : `${figure(value)} ${unit}`,
            index === best && ` ★${lead > 0 ? ` by ${percent(lead)}` : ''}`),
        el('div', {class: `gauge ${index === best ? 'best' : ''}`,
            style: `width: ${100 * share}%`}),
        pairs[index] && el('div', {class: 'small'}, pairs[index])];
}

function layoutsReport({result, summary, notes = [], layouts, rows}) {
    return el('main', {class: 'layouts'},
        el('h1', {}, el('span', {}, 'meshbw'), ' Layouts'),
        el('div', {class: `banner ${result === 'pass' ? 'neutral' : 'incomplete'}`},
            el('span', {}, summary)),
        table([['', row => row.title],
            ...layouts.map(({name}, index) => [name, row => layoutFigure(row, index), 'layout'])],
        rows),
        el('p', {class: 'small'}, '★ marks the clear best of a row, and its lead over the next.'),
        notes.map(note => el('article', {}, el('p', {}, note))),
        el('h2', {}, 'Runs'),
        table([
            ['Name', one => one.name],
            ['Measured', one => dated(one.started)],
            ['Endpoints', one => whole(one.endpoints), 'number'],
            ['Failed pairs', one => whole(one.failed_pairs), 'number'],
        ], layouts));
}
