from .charts import Chart as Chart
from .discovery import Entry as Entry, Registry as Registry, installed as installed
