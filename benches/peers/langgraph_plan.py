"""Prints the seconds that LangGraph takes over a plan of tasks that do nothing.

Arguments: `chain` or `fan-out`, the number of tasks, and a SQLite file if the run is to be durable.
Building and compiling the graph, and a first run, are not timed.
"""

import operator
import sqlite3
import sys
import time
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    done: Annotated[int, operator.add]


def task(state: State) -> State:
    return {"done": 1}


def shaped(shape: str, count: int) -> StateGraph[State]:
    """The shape as LangGraph's users write it: a loop over one node, or a `Send` for each branch."""
    graph = StateGraph(State)
    graph.add_node("first", task)
    graph.add_edge(START, "first")
    if shape == "chain":
        graph.add_conditional_edges("first", lambda state: "first" if state["done"] < count else END)
    else:
        graph.add_node("rest", task)
        graph.add_conditional_edges("first", lambda state: [Send("rest", state) for _ in range(count - 1)])
    return graph


def saver(path: str) -> SqliteSaver:
    """Synced as mia's store is: a write-ahead log, flushed at each commit."""
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    return SqliteSaver(connection)


def main() -> None:
    shape, count, *database = sys.argv[1], int(sys.argv[2]), *sys.argv[3:]
    app = shaped(shape, count).compile(checkpointer=saver(sys.argv[3]) if database else None)
    options: dict[str, Any] = {"durability": "sync"} if database else {}
    for run in ("first", "second"):
        config: RunnableConfig = {"recursion_limit": count + 1, "configurable": {"thread_id": run}}
        start = time.perf_counter()
        state = app.invoke({"done": 0}, config, **options)
        elapsed = time.perf_counter() - start
        if state["done"] != count:
            sys.exit(f"{state['done']} of {count} tasks ran")
    print(elapsed)


main()
